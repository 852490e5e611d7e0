/**
 * JSON that is read in place. `JSON.parse` rounds big numbers and hides duplicate keys, so the relay keeps the
 * sender's text and works on spans of it.
 */

import { JsonFault, JsonScanner, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "./json-scanner.ts";

const MAX_PARSED_CONTAINERS = 500_000;
/** The first pass over a text this short keeps every level that the relay reads: down to `params._meta`'s members. */
const SHORT_TEXT = 1024;
const LEVELS_READ = 3;
/** Up to this many, searching the members beats a map of them. */
const FEW_MEMBERS = 16;
const NULL_START = 110;
const NONE: readonly Json[] = [];

/** One value inside a valid JSON text. */
export class Json {
  /** Its name in the object that holds it. */
  readonly key: string;
  readonly #scanner: JsonScanner<Json>;
  readonly #start: number;
  readonly #end: number;
  readonly #firstCode: number;
  #children: Json[] | undefined;
  #byKey: Map<string, Json> | undefined;

  constructor(scanner: JsonScanner<Json>, key: string, start: number, end: number, children?: Json[]) {
    this.key = key;
    this.#scanner = scanner;
    this.#start = start;
    this.#end = end;
    this.#firstCode = scanner.text.charCodeAt(start);
    this.#children = children;
  }

  /** Checks the whole text, or throws a JsonFault. With `findDuplicates`, names a key that an object repeats. */
  static parse(text: string, maxDepth: number, findDuplicates = false): { root: Json; duplicateKey?: string } {
    const scanner = new JsonScanner(text, maxDepth, makeJson);
    const root = scanner.root(text.length <= SHORT_TEXT ? LEVELS_READ : 1, findDuplicates);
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

  /** In the sender's order, with any repeated keys. Empty for anything but an object. */
  get members(): readonly Json[] {
    if (!this.isObject) return NONE;
    this.#children ??= this.#scanner.childrenAt(this.#start);
    return this.#children;
  }

  /** Empty for anything but an array. */
  get items(): readonly Json[] {
    return this.isArray ? this.#scanner.childrenAt(this.#start) : NONE;
  }

  /** Where each of these, its items, starts and ends in `raw`. */
  boundsOf(items: readonly Json[]): Uint32Array {
    const bounds = new Uint32Array(2 * items.length);
    items.forEach((item, index) => {
      bounds[2 * index] = item.#start - this.#start;
      bounds[2 * index + 1] = item.#end - this.#start;
    });
    return bounds;
  }

  /** Of equal keys the last counts, as in `JSON.parse`. */
  get(key: string): Json | undefined {
    const { members } = this;
    if (members.length > FEW_MEMBERS) {
      this.#byKey ??= new Map(members.map((member) => [member.key, member]));
      return this.#byKey.get(key);
    }
    for (let index = members.length - 1; index >= 0; index--) if (members[index]?.key === key) return members[index];
    return undefined;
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
}

function makeJson(scanner: JsonScanner<Json>, key: string, start: number, end: number, children?: Json[]): Json {
  return new Json(scanner, key, start, end, children);
}

/** Whether two JSON texts name one request id or progress token, however each peer spelled or rounded it. */
export function sameId(a: string, b: string): boolean {
  return a === b || JSON.parse(a) === JSON.parse(b);
}

/** What a parser that ignores case makes of a key. Go's also takes "ſ" for "s" and the kelvin sign for "k". */
export function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}
