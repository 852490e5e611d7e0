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

/** Compares plain data. The order of keys does not count, and "valueOf" or "constructor" is a key like any other. */
export function isSameValue(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, i) => isSameValue(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return Object.is(a, b);
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && isSameValue(a[key], b[key]))
  );
}
