/** A2UI's limits on what an app sends to its host. */
const MAX_DEPTH = 10;
const MAX_CHARACTERS = 65_536;
const FORBIDDEN_KEYS = new Set(["__proto__", "constructor", "prototype"]);

/** A message that the component will not act on. The code is JSON-RPC's "invalid params", as A2UI has it. */
export class Refusal extends Error {
  readonly code = -32602;
  readonly data: { reason: RefusalReason; errors?: string[] };

  constructor(reason: RefusalReason, message: string, errors?: string[]) {
    super(message);
    this.data = { reason, ...(errors && { errors }) };
  }
}

export type RefusalReason =
  | "tool_not_allowed"
  | "function_not_allowed"
  | "invalid_arguments"
  | "invalid_payload"
  | "invalid_schema"
  | "data_not_bound";

/**
 * Refuses anything but plain JSON within the limits. `postMessage` also carries cycles, maps and objects that are
 * shared many times over, so the walk counts as it goes and stops at the limit.
 */
export function checkPayload(payload: unknown, label: string): void {
  let characters = 0;
  const refuse = (fault: string): never => {
    throw new Refusal("invalid_payload", `${label} ${fault}.`);
  };
  const spend = (count: number): void => {
    characters += count;
    if (characters > MAX_CHARACTERS) refuse(`is longer than ${MAX_CHARACTERS} characters of JSON`);
  };
  const visit = (value: unknown, depth: number): void => {
    if (Array.isArray(value) || isRecord(value)) {
      if (depth === MAX_DEPTH) refuse(`is nested deeper than ${MAX_DEPTH} levels`);
      // Brackets and commas. A sparse array's length is paid for before it is walked.
      const keys = Object.keys(value);
      spend(1 + Math.max(1, Array.isArray(value) ? value.length : keys.length));
      if (Array.isArray(value) && keys.length !== value.length) refuse("is not JSON");
      for (const key of keys) {
        if (FORBIDDEN_KEYS.has(key)) refuse(`has the forbidden key "${key}"`);
        if (!Array.isArray(value)) spend(JSON.stringify(key).length + 1);
        visit(Reflect.get(value, key), depth + 1);
      }
    } else if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) {
      spend(JSON.stringify(value).length);
    } else if (value !== undefined) {
      refuse("is not JSON");
    }
  };
  visit(payload, 0);
}

/** A subpath as a JSON Pointer, empty for the whole value. Like A2UI's data model, this skips empty segments. */
export function checkedPointer(subpath: string): string {
  checkPayload(subpath, "The subpath");
  const segments = subpath.split("/").filter(Boolean);
  if (segments.length > MAX_DEPTH) {
    throw new Refusal("invalid_payload", `The subpath has more than ${MAX_DEPTH} segments.`);
  }
  const forbidden = segments.find((segment) => FORBIDDEN_KEYS.has(segment));
  if (forbidden) throw new Refusal("invalid_payload", `The subpath has the forbidden segment "${forbidden}".`);
  return segments.map((segment) => `/${segment}`).join("");
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
