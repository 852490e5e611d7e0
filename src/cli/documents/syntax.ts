export type Path = readonly (string | number)[];

/** A fault in a file's text. */
export interface SyntaxFault {
  offset: number;
  message: string;
}

/** A parsed JSON or YAML text that still knows its layout. */
export interface Parsed {
  faults: SyntaxFault[];
  value: unknown;
  /** Where the field at `path` starts, or else its nearest ancestor that is in the text. */
  offsetOf(path: Path): number;
  /** The text, changed only where `next` differs from `value`. Comments elsewhere stay. */
  rewrite(next: unknown): string;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A repeated key would silently replace the first, which may be the one that denies. */
export function repeatedKeyFault(key: string, offset: number): SyntaxFault {
  return { offset, message: `${JSON.stringify(key)} appears twice in this object` };
}
