/**
 * Finds the patterns that match a name. A lookup tries only prefixes of the name itself,
 * so its cost does not depend on how many patterns there are.
 */
export class PatternIndex<Value> {
  readonly #exact = new Map<string, Value>();
  readonly #prefixes = new Map<string, Value>();
  readonly #prefixLengths: number[];

  constructor(entries: Iterable<readonly [pattern: string, value: Value]>) {
    for (const [pattern, value] of entries) {
      if (pattern.endsWith("*")) this.#prefixes.set(pattern.slice(0, -1), value);
      else this.#exact.set(pattern, value);
    }
    const lengths = new Set(Array.from(this.#prefixes.keys(), (prefix) => prefix.length));
    this.#prefixLengths = [...lengths].sort((a, b) => a - b);
  }

  /** The values of all matching patterns, from the widest to the narrowest. */
  matching(name: string): Value[] {
    const found = this.#underPrefixes(name);
    const exact = this.#exact.get(name);
    if (exact !== undefined) found.push(exact);
    return found;
  }

  /** The values of the patterns that match every name that `pattern` does. */
  covering(pattern: string): Value[] {
    return pattern.endsWith("*") ? this.#underPrefixes(pattern.slice(0, -1)) : this.matching(pattern);
  }

  matches(name: string): boolean {
    return this.matching(name).length > 0;
  }

  /** Whether the name is listed as it stands, with no wildcard. */
  lists(name: string): boolean {
    return this.#exact.has(name);
  }

  #underPrefixes(name: string): Value[] {
    const found: Value[] = [];
    for (const length of this.#prefixLengths) {
      if (length > name.length) break;
      const value = this.#prefixes.get(name.slice(0, length));
      if (value !== undefined) found.push(value);
    }
    return found;
  }
}

/** Most of a policy's lists are empty, and an index takes hundreds of bytes even then. */
const NO_PATTERNS = new PatternIndex<string>([]);

export function indexPatterns(patterns: readonly string[]): PatternIndex<string> {
  return patterns.length === 0 ? NO_PATTERNS : new PatternIndex(patterns.map((pattern) => [pattern, pattern]));
}
