/**
 * JSON that is read and edited in place. `JSON.parse` rounds big numbers and hides duplicate keys, so the relay
 * keeps the sender's text and works on spans of it.
 */

export class JsonFault extends Error {}

/** A key or item can be two characters and take a hundred bytes once read, so size alone does not bound memory. */
const MAX_ENTRIES = 100_000;
const MAX_PARSED_CONTAINERS = 500_000;

const PLAIN_CHARACTERS = /[ !#-[\]-\uffff]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const [QUOTE, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [34, 44, 58, 91, 93, 123, 125];
const NULL_START = 110;

/** Called with each direct child of a container; `key` is empty in an array. */
type Visit = (key: string, start: number, end: number) => void;

class Scanner {
  readonly #text: string;
  readonly #maxDepth: number;
  readonly #findsDuplicates: boolean;
  at: number;
  duplicateKey: string | undefined;
  containers = 0;

  constructor(text: string, at: number, maxDepth: number, findsDuplicates: boolean) {
    this.#text = text;
    this.at = at;
    this.#maxDepth = maxDepth;
    this.#findsDuplicates = findsDuplicates;
  }

  /** Skips white space and returns the next character's code. */
  peek(): number {
    let code = this.#text.charCodeAt(this.at);
    while (code === 32 || code === 10 || code === 13 || code === 9) code = this.#text.charCodeAt(++this.at);
    return code;
  }

  fault(): JsonFault {
    return new JsonFault(`it is not valid JSON at character ${this.at}`);
  }

  value(depth: number, visit?: Visit): void {
    const code = this.peek();
    if (code === QUOTE) this.#string();
    else if (code === OPEN_OBJECT || code === OPEN_ARRAY) this.#container(code === OPEN_OBJECT, depth + 1, visit);
    else this.#match(SCALAR);
  }

  #container(isObject: boolean, depth: number, visit?: Visit): void {
    if (depth > this.#maxDepth) throw new JsonFault(`it nests deeper than the limit of ${this.#maxDepth} levels`);
    const close = isObject ? CLOSE_OBJECT : CLOSE_ARRAY;
    const keys = isObject && this.#findsDuplicates ? new Set<string>() : undefined;
    this.at++;
    this.containers++;
    for (let count = 0; this.peek() !== close; count++) {
      if (count > 0) this.#expect(COMMA);
      if (count === MAX_ENTRIES && (keys || visit)) {
        throw new JsonFault("an object or list in it is past the limit of 100,000 entries");
      }
      const key = isObject ? this.#key(keys !== undefined || visit !== undefined) : "";
      if (keys?.has(key)) this.duplicateKey ??= key;
      keys?.add(key);
      this.peek();
      const start = this.at;
      this.value(depth);
      visit?.(key, start, this.at);
    }
    this.at++;
  }

  #key(wanted: boolean): string {
    if (this.peek() !== QUOTE) throw this.fault();
    const start = this.at;
    this.#string();
    const key = wanted ? stringAt(this.#text, start, this.at) : "";
    this.#expect(COLON);
    return key;
  }

  #string(): void {
    this.at++;
    for (;;) {
      this.#match(PLAIN_CHARACTERS);
      if (this.#text.charCodeAt(this.at) === QUOTE) break;
      this.#match(ESCAPE);
    }
    this.at++;
  }

  #expect(code: number): void {
    if (this.peek() !== code) throw this.fault();
    this.at++;
  }

  #match(pattern: RegExp): void {
    pattern.lastIndex = this.at;
    if (!pattern.test(this.#text)) throw this.fault();
    this.at = pattern.lastIndex;
  }
}

function stringAt(text: string, start: number, end: number): string {
  const inner = text.slice(start + 1, end - 1);
  return inner.includes("\\") ? JSON.parse(text.slice(start, end)) : inner;
}

const NO_MEMBERS: ReadonlyMap<string, Json> = new Map();

/** One value inside a valid JSON text. */
export class Json {
  readonly #text: string;
  readonly #start: number;
  readonly #end: number;
  #members: Map<string, Json> | undefined;

  private constructor(text: string, start: number, end: number) {
    this.#text = text;
    this.#start = start;
    this.#end = end;
  }

  /** Checks the whole text, or throws a JsonFault. With `findDuplicates`, names a key that an object repeats. */
  static parse(text: string, maxDepth: number, findDuplicates = false): { root: Json; duplicateKey?: string } {
    const scanner = new Scanner(text, 0, maxDepth, findDuplicates);
    const members = new Map<string, Json>();
    const isObject = scanner.peek() === OPEN_OBJECT;
    const start = scanner.at;
    scanner.value(0, isObject ? (key, from, to) => members.set(key, new Json(text, from, to)) : undefined);
    const root = new Json(text, start, scanner.at);
    root.#members = members;
    if (!Number.isNaN(scanner.peek())) throw scanner.fault();
    return { root, duplicateKey: scanner.duplicateKey };
  }

  /** The value as its sender wrote it. */
  get raw(): string {
    return this.#text.slice(this.#start, this.#end);
  }

  get isObject(): boolean {
    return this.#text.charCodeAt(this.#start) === OPEN_OBJECT;
  }

  get isArray(): boolean {
    return this.#text.charCodeAt(this.#start) === OPEN_ARRAY;
  }

  /** The value, if it is a string. A copy, since a slice would keep the whole text alive. */
  get string(): string | undefined {
    return this.#text.charCodeAt(this.#start) === QUOTE ? JSON.parse(this.raw) : undefined;
  }

  /** Empty for anything but an object. */
  get members(): ReadonlyMap<string, Json> {
    if (!this.isObject) return NO_MEMBERS;
    if (!this.#members) {
      const members = new Map<string, Json>();
      this.#children((key, start, end) => members.set(key, new Json(this.#text, start, end)));
      this.#members = members;
    }
    return this.#members;
  }

  /** Empty for anything but an array. */
  get items(): Json[] {
    const items: Json[] = [];
    if (this.isArray) this.#children((_, start, end) => items.push(new Json(this.#text, start, end)));
    return items;
  }

  get(key: string): Json | undefined {
    return this.members.get(key);
  }

  /** Like `get`, for an optional member: Go and Python write an absent one as null. */
  optional(key: string): Json | undefined {
    const value = this.get(key);
    return value && value.#text.charCodeAt(value.#start) === NULL_START ? undefined : value;
  }

  /** The value as JavaScript holds it. */
  parsed(reviver?: Parameters<typeof JSON.parse>[1]): unknown {
    if (this.#end - this.#start > 2 * MAX_PARSED_CONTAINERS && this.#children().containers > MAX_PARSED_CONTAINERS) {
      throw new JsonFault("a part that must be judged is past the limit of 500,000 objects and arrays");
    }
    return JSON.parse(this.raw, reviver);
  }

  #children(visit?: Visit): Scanner {
    const scanner = new Scanner(this.#text, this.#start, Number.POSITIVE_INFINITY, false);
    scanner.value(0, visit);
    return scanner;
  }
}

/** The text of `object` with some members set to new JSON texts, or removed by `undefined`. */
export function edited(object: Json | undefined, changes: Record<string, string | undefined>): string {
  let text = "";
  const add = (key: string, raw: string | undefined): void => {
    if (raw !== undefined) text += `${text && ","}${JSON.stringify(key)}:${raw}`;
  };
  for (const [key, value] of object?.members ?? NO_MEMBERS) {
    add(key, Object.hasOwn(changes, key) ? changes[key] : value.raw);
  }
  for (const key in changes) if (!object?.members.has(key)) add(key, changes[key]);
  return `{${text}}`;
}

/** Whether two JSON texts name one request id or progress token, however each peer spelled or rounded it. */
export function sameId(a: string, b: string): boolean {
  return a === b || JSON.parse(a) === JSON.parse(b);
}

/** What a parser that ignores case makes of a key. Go's also takes "ſ" for "s" and the kelvin sign for "k". */
export function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}
