// Checks JSON text (RFC 8259) and finds where its values lie, without building them.

export class JsonFault extends Error {}

/** Makes the node of one value. `key` is empty outside an object, and `children` is absent unless they were kept. */
type MakeNode<Node> = (scanner: JsonScanner<Node>, key: string, start: number, end: number, children?: Node[]) => Node;

/** A key or item can be two characters and take a hundred bytes once read, so size alone does not bound memory. */
const MAX_ENTRIES = 100_000;
/** The end of a value this long is noted, so that it is read once however many containers around it are opened. */
const LONG_VALUE = 2048;
/** No deeper than a request can nest. A note for each of an answer's 1,000 levels would outweigh its text. */
const NOTED_DEPTH = 64;
/** Up to these sizes, a plain loop beats a regular expression, and comparing keys in place beats a set. */
const SHORT_STRING = 64;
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

/** Where the first keys of each open object start and end. One scan runs at a time, so all share it. */
const keySpans: number[] = [];

/** Every private method takes the position where something starts, and returns the one after it. */
export class JsonScanner<Node> {
  readonly text: string;
  /** The first key that an object repeats, if `root` was asked to look. */
  duplicateKey: string | undefined;
  /** Objects and arrays read so far. */
  containers = 0;
  readonly #maxDepth: number;
  readonly #makeNode: MakeNode<Node>;
  #findsDuplicates = false;
  #keySpansUsed = 0;
  /** Whether the string that was read last is short and has no escape. */
  #wasPlain = false;
  #longValues: Map<number, number> | undefined;

  constructor(text: string, maxDepth: number, makeNode: MakeNode<Node>) {
    this.text = text;
    this.#maxDepth = maxDepth;
    this.#makeNode = makeNode;
  }

  /** Checks the whole text, or throws a JsonFault. On the way it keeps the members of `levels` levels of objects. */
  root(levels: number, findsDuplicates: boolean): Node {
    const { text } = this;
    const start = afterSpace(text, 0);
    const code = text.charCodeAt(start);
    const children = code === OPEN_OBJECT ? [] : undefined;
    this.#findsDuplicates = findsDuplicates;
    const end = isOpening(code) ? this.#container(start, 1, children, levels) : this.#leaf(start, code);
    this.#findsDuplicates = false;
    if (afterSpace(text, end) < text.length) throw fault(end);
    return this.#makeNode(this, "", start, end, children);
  }

  childrenAt(opening: number): Node[] {
    const children: Node[] = [];
    this.#container(opening, 1, children, 1);
    return children;
  }

  #container(opening: number, depth: number, kept: Node[] | undefined, levels: number): number {
    if (depth > this.#maxDepth) throw new JsonFault(`it nests deeper than the limit of ${this.#maxDepth} levels`);
    const { text } = this;
    const isObject = text.charCodeAt(opening) === OPEN_OBJECT;
    const close = isObject ? CLOSE_OBJECT : CLOSE_ARRAY;
    const checksKeys = isObject && this.#findsDuplicates;
    const firstSpan = this.#keySpansUsed;
    let keys: Set<string> | undefined;
    this.containers++;
    let at = afterSpace(text, opening + 1);
    for (let count = 0; text.charCodeAt(at) !== close; count++) {
      if (count > 0) at = after(COMMA, text, at);
      if (count === MAX_ENTRIES && (checksKeys || kept)) {
        throw new JsonFault("an object or list in it is past the limit of 100,000 entries");
      }
      let key = "";
      if (isObject) {
        if (text.charCodeAt(at) !== QUOTE) throw fault(at);
        const keyEnd = this.#string(at);
        if (kept) key = this.#lastString(at, keyEnd);
        if (checksKeys) keys = this.#checkKey(at, keyEnd, firstSpan, keys);
        at = after(COLON, text, afterSpace(text, keyEnd));
      }
      const code = text.charCodeAt(at);
      const children = kept && levels > 1 && code === OPEN_OBJECT ? [] : undefined;
      const end =
        (kept && this.#longValues?.get(at)) ||
        (isOpening(code) ? this.#container(at, depth + 1, children, levels - 1) : this.#leaf(at, code));
      if (end - at > LONG_VALUE && depth <= NOTED_DEPTH) {
        this.#longValues = (this.#longValues ?? new Map()).set(at, end);
      }
      kept?.push(this.#makeNode(this, key, at, end, children));
      at = afterSpace(text, end);
    }
    this.#keySpansUsed = firstSpan;
    return at + 1;
  }

  /** Takes note of the key that was read last. Returns its object's keys, once they have had to become a set. */
  #checkKey(start: number, end: number, firstSpan: number, keys: Set<string> | undefined): Set<string> | undefined {
    const { text } = this;
    const used = this.#keySpansUsed;
    if (!keys && this.#wasPlain && used - firstSpan < 2 * FEW_KEYS) {
      for (let span = firstSpan; span < used; span += 2) {
        if (isSameSpan(text, span, start, end)) this.duplicateKey ??= this.#lastString(start, end);
      }
      keySpans[used] = start;
      keySpans[used + 1] = end;
      this.#keySpansUsed += 2;
      return undefined;
    }
    const all = keys ?? keysBetween(text, firstSpan, used);
    const key = this.#lastString(start, end);
    if (all.has(key)) this.duplicateKey ??= key;
    return all.add(key);
  }

  /** Most numbers are plain integers, which a loop reads sooner than a regular expression starts. */
  #leaf(start: number, first: number): number {
    if (first === QUOTE) return this.#string(start);
    const { text } = this;
    let at = start;
    let code = first;
    if (code === ZERO) code = text.charCodeAt(++at);
    else while (code >= ZERO && code <= NINE) code = text.charCodeAt(++at);
    const isWhole = at > start && (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY);
    return isWhole ? at : afterMatch(SCALAR, text, start);
  }

  #string(opening: number): number {
    const { text } = this;
    let at = opening + 1;
    this.#wasPlain = true;
    for (const end = at + SHORT_STRING; at < end; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) return at + 1;
      if (code === BACKSLASH || !(code >= SPACE)) break;
    }
    this.#wasPlain = false;
    while (text.charCodeAt(at) !== QUOTE) at = afterMatch(STRING_RUN, text, at);
    return at + 1;
  }

  #lastString(start: number, end: number): string {
    return this.#wasPlain ? this.text.slice(start + 1, end - 1) : JSON.parse(this.text.slice(start, end));
  }
}

function isSameSpan(text: string, span: number, start: number, end: number): boolean {
  const offset = (keySpans[span] as number) - start;
  if (keySpans[span + 1] !== end + offset) return false;
  for (let at = end - 2; at > start; at--) if (text.charCodeAt(at) !== text.charCodeAt(at + offset)) return false;
  return true;
}

function keysBetween(text: string, firstSpan: number, endSpan: number): Set<string> {
  const keys = new Set<string>();
  for (let span = firstSpan; span < endSpan; span += 2) {
    keys.add(text.slice((keySpans[span] as number) + 1, (keySpans[span + 1] as number) - 1));
  }
  return keys;
}

function isOpening(code: number): boolean {
  return code === OPEN_OBJECT || code === OPEN_ARRAY;
}

function afterSpace(text: string, start: number): number {
  let at = start;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > SPACE || (code !== SPACE && code !== 10 && code !== 13 && code !== 9)) break;
  }
  return at;
}

function after(code: number, text: string, at: number): number {
  if (text.charCodeAt(at) !== code) throw fault(at);
  return afterSpace(text, at + 1);
}

function afterMatch(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  if (!pattern.test(text)) throw fault(at);
  return pattern.lastIndex;
}

function fault(at: number): JsonFault {
  return new JsonFault(`it is not valid JSON at character ${at}`);
}
