/** What the command's exit code tells a script. */
export const EXIT = {
  /** The answer is no: an invalid policy, a denied call, a failed check, a difference. */
  rejected: 1,
  /** The command line, the environment or a local file is wrong. */
  usage: 2,
  /** The gateway refused the credentials. */
  unauthorized: 3,
  /** Someone else got there first: a newer policy, a taken name, a held data folder or port. */
  conflict: 4,
  /** A server could not be reached, or failed. */
  unavailable: 5,
} as const;

/** An expected failure: its message is printed without a stack trace. */
export class Failure extends Error {
  readonly kind: keyof typeof EXIT;
  readonly lines: readonly string[];
  /** Extra fields for `--json`. */
  readonly details: Record<string, unknown>;

  constructor(kind: keyof typeof EXIT, message: string | string[], details: Record<string, unknown> = {}) {
    const lines = [message].flat();
    super(lines.join("\n"));
    this.lines = lines;
    this.kind = kind;
    this.details = details;
  }
}

/** Whether `error` is the system error `code`, such as ENOENT. */
export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}
