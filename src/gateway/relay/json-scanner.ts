// Checks JSON text (RFC 8259) and finds where its values lie, without building them.

export class JsonFault extends Error {}

/** Called with each direct child of a container; `key` is empty in an array. */
export type Visit = (key: string, start: number, end: number) => void;

/** A key or item can be two characters and take a hundred bytes once read, so size alone does not bound memory. */
const MAX_ENTRIES = 100_000;
/** The end of a value this long is noted, so that it is read once however many containers around it are opened. */
const LONG_VALUE = 2048;
/** Up to these sizes, a plain loop beats a regular expression and a list beats a set. */
const SHORT_STRING = 32;
const FEW_KEYS = 12;

/** Bounded, since the engine keeps a record of each repetition. */
const STRING_RUN = /(?:[ !#-[\]-\uffff]+|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){1,256}/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

export const QUOTE = 34;
export const OPEN_ARRAY = 91;
export const OPEN_OBJECT = 123;
const SPACE = 32;
const COMMA = 44;
const ZERO = 48;
const NINE = 57;
const COLON = 58;
const BACKSLASH = 92;
const CLOSE_ARRAY = 93;
const CLOSE_OBJECT = 125;

/** Every method takes the position where something starts, and returns the one after it. */
export class JsonScanner {
  readonly text: string;
  readonly #maxDepth: number;
  /** While set, the first key that an object repeats goes to `duplicateKey`. */
  findsDuplicates = false;
  duplicateKey: string | undefined;
  /** Objects and arrays read so far. */
  containers = 0;
  #longValues: Map<number, number> | undefined;

  constructor(text: string, maxDepth: number) {
    this.text = text;
    this.#maxDepth = maxDepth;
  }

  space(start: number): number {
    const { text } = this;
    let at = start;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > SPACE || (code !== SPACE && code !== 10 && code !== 13 && code !== 9)) break;
    }
    return at;
  }

  value(start: number, depth: number, visit?: Visit): number {
    const code = this.text.charCodeAt(start);
    if (code === QUOTE) return this.#string(start);
    if (code === OPEN_OBJECT || code === OPEN_ARRAY)
      return this.#container(start, code === OPEN_OBJECT, depth + 1, visit);
    return this.#scalar(start, code);
  }

  /** Most are plain integers, which a loop reads sooner than a regular expression starts. */
  #scalar(start: number, first: number): number {
    let at = start;
    let code = first;
    if (code > ZERO) while (code >= ZERO && code <= NINE) code = this.text.charCodeAt(++at);
    const isWhole = at > start && (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY);
    return isWhole ? at : this.#match(SCALAR, start);
  }

  fault(at: number): JsonFault {
    return new JsonFault(`it is not valid JSON at character ${at}`);
  }

  #container(opening: number, isObject: boolean, depth: number, visit: Visit | undefined): number {
    if (depth > this.#maxDepth) throw new JsonFault(`it nests deeper than the limit of ${this.#maxDepth} levels`);
    const close = isObject ? CLOSE_OBJECT : CLOSE_ARRAY;
    const checksKeys = isObject && this.findsDuplicates;
    let keys: string[] | Set<string> | undefined;
    this.containers++;
    let at = this.space(opening + 1);
    for (let count = 0; this.text.charCodeAt(at) !== close; count++) {
      if (count > 0) at = this.#after(COMMA, at);
      if (count === MAX_ENTRIES && (checksKeys || visit)) {
        throw new JsonFault("an object or list in it is past the limit of 100,000 entries");
      }
      let key = "";
      if (isObject) {
        if (this.text.charCodeAt(at) !== QUOTE) throw this.fault(at);
        const keyEnd = this.#string(at);
        if (checksKeys || visit) key = this.#stringAt(at, keyEnd);
        if (checksKeys) keys = keys ? this.#withKey(keys, key) : [key];
        at = this.#after(COLON, this.space(keyEnd));
      }
      const end = (visit && this.#longValues?.get(at)) || this.value(at, depth);
      if (end - at > LONG_VALUE) this.#longValues = (this.#longValues ?? new Map()).set(at, end);
      visit?.(key, at, end);
      at = this.space(end);
    }
    return at + 1;
  }

  #withKey(keys: string[] | Set<string>, key: string): string[] | Set<string> {
    if (Array.isArray(keys) ? keys.includes(key) : keys.has(key)) this.duplicateKey ??= key;
    if (!Array.isArray(keys)) return keys.add(key);
    return keys.push(key) > FEW_KEYS ? new Set(keys) : keys;
  }

  #string(opening: number): number {
    const { text } = this;
    let at = opening + 1;
    for (const end = at + SHORT_STRING; at < end; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) return at + 1;
      if (code === BACKSLASH || !(code >= SPACE)) break;
    }
    while (text.charCodeAt(at) !== QUOTE) at = this.#match(STRING_RUN, at);
    return at + 1;
  }

  #stringAt(start: number, end: number): string {
    const inner = this.text.slice(start + 1, end - 1);
    return inner.includes("\\") ? JSON.parse(this.text.slice(start, end)) : inner;
  }

  #after(code: number, at: number): number {
    if (this.text.charCodeAt(at) !== code) throw this.fault(at);
    return this.space(at + 1);
  }

  #match(pattern: RegExp, at: number): number {
    pattern.lastIndex = at;
    if (!pattern.test(this.text)) throw this.fault(at);
    return pattern.lastIndex;
  }
}
