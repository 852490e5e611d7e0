/**
 * JSON that is read and edited in place. `JSON.parse` rounds big numbers and hides duplicate keys, so the relay
 * keeps the sender's text and works on spans of it.
 */

import { JsonFault, JsonScanner, OPEN_ARRAY, OPEN_OBJECT, QUOTE, type Visit } from "./json-scanner.ts";

const MAX_PARSED_CONTAINERS = 500_000;
const NULL_START = 110;
const NO_MEMBERS: ReadonlyMap<string, Json> = new Map();

/** One value inside a valid JSON text. */
export class Json {
  readonly #scanner: JsonScanner;
  readonly #start: number;
  readonly #end: number;
  readonly #firstCode: number;
  #members: Map<string, Json> | undefined;

  private constructor(scanner: JsonScanner, start: number, end: number) {
    this.#scanner = scanner;
    this.#start = start;
    this.#end = end;
    this.#firstCode = scanner.text.charCodeAt(start);
  }

  /** Checks the whole text, or throws a JsonFault. With `findDuplicates`, names a key that an object repeats. */
  static parse(text: string, maxDepth: number, findDuplicates = false): { root: Json; duplicateKey?: string } {
    const scanner = new JsonScanner(text, maxDepth);
    const members = new Map<string, Json>();
    const start = scanner.space(0);
    const visit: Visit = (key, from, to) => members.set(key, new Json(scanner, from, to));
    scanner.findsDuplicates = findDuplicates;
    const end = scanner.value(start, 0, text.charCodeAt(start) === OPEN_OBJECT ? visit : undefined);
    scanner.findsDuplicates = false;
    if (scanner.space(end) < text.length) throw scanner.fault(end);
    const root = new Json(scanner, start, end);
    root.#members = members;
    return { root, duplicateKey: scanner.duplicateKey };
  }

  /** The value as its sender wrote it. */
  get raw(): string {
    return this.#scanner.text.slice(this.#start, this.#end);
  }

  get isObject(): boolean {
    return this.#firstCode === OPEN_OBJECT;
  }

  get isArray(): boolean {
    return this.#firstCode === OPEN_ARRAY;
  }

  /** The value, if it is a string. A copy, since a slice would keep the whole text alive. */
  get string(): string | undefined {
    return this.#firstCode === QUOTE ? JSON.parse(this.raw) : undefined;
  }

  /** Empty for anything but an object. */
  get members(): ReadonlyMap<string, Json> {
    if (!this.isObject) return NO_MEMBERS;
    if (!this.#members) {
      const members = new Map<string, Json>();
      this.#children((key, start, end) => members.set(key, new Json(this.#scanner, start, end)));
      this.#members = members;
    }
    return this.#members;
  }

  /** Empty for anything but an array. */
  get items(): Json[] {
    const items: Json[] = [];
    if (this.isArray) this.#children((_, start, end) => items.push(new Json(this.#scanner, start, end)));
    return items;
  }

  get(key: string): Json | undefined {
    return this.members.get(key);
  }

  /** Like `get`, for an optional member: Go and Python write an absent one as null. */
  optional(key: string): Json | undefined {
    const value = this.get(key);
    return value && value.#firstCode === NULL_START ? undefined : value;
  }

  /** The value as JavaScript holds it. */
  parsed(reviver?: Parameters<typeof JSON.parse>[1]): unknown {
    const { raw } = this;
    if (
      raw.length > 2 * MAX_PARSED_CONTAINERS &&
      Json.parse(raw, Number.POSITIVE_INFINITY).root.#scanner.containers > MAX_PARSED_CONTAINERS
    ) {
      throw new JsonFault("a part that must be judged is past the limit of 500,000 objects and arrays");
    }
    return JSON.parse(raw, reviver);
  }

  #children(visit: Visit): void {
    this.#scanner.value(this.#start, 0, visit);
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
