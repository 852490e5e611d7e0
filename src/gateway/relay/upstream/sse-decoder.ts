/** The end of an event, with its type and id; a comment; or the next bytes of an event's data. */
export type SsePart = Uint8Array | { end: string; id?: string } | "comment";

const [LF, CR, SPACE, COLON] = [10, 13, 32, 58];
const [DATA_FIELD, USUAL_TYPE] = [bytesOf("data:"), bytesOf("event: message")];
const BOM = [0xef, 0xbb, 0xbf];
/** Joins data lines. Like the line feed it stands for, it is white space to JSON; unlike it, it fits on one line. */
const TAB = Uint8Array.of(9);
/** Other fields are cut here, which bounds memory. The longest real one is an endpoint's URL. */
const MAX_FIELD_BYTES = 8192;

const decoder = new TextDecoder();

/**
 * Splits server-sent events (WHATWG HTML, "Interpreting an event stream"). Parsers on npm hold and decode each event
 * whole; this one hands data on as it comes, as views of the input, so that an event of any size can be relayed.
 */
export class SseDecoder {
  /** Of the last event that is whole. */
  lastEventId: string | undefined;
  retryMs: number | undefined;
  #state: "field" | "dataStart" | "data" = "field";
  #field: number[] = [];
  #type = "";
  #id: string | undefined;
  #hasData = false;
  #afterCr = false;
  #atStart = true;

  push(chunk: Uint8Array, parts: SsePart[]): void {
    // Searched for once per chunk, not per line: most streams have no CR at all.
    let nextCr = -1;
    let nextLf = -1;
    for (let at = 0; at < chunk.length; ) {
      const byte = chunk[at] as number;
      const endsCrLf = this.#afterCr && byte === LF;
      this.#afterCr = byte === CR;
      if (endsCrLf) at++;
      else if (byte === CR || byte === LF) {
        this.#endLine(parts);
        at++;
      } else if (this.#state === "field") {
        this.#addToField(byte, parts);
        at++;
      } else if (this.#state === "dataStart") {
        this.#state = "data";
        if (byte === SPACE) at++;
      } else {
        if (nextCr < at) nextCr = indexOrEnd(chunk, CR, at);
        if (nextLf < at) nextLf = indexOrEnd(chunk, LF, at);
        const end = Math.min(nextCr, nextLf);
        parts.push(chunk.subarray(at, end));
        at = end;
      }
    }
  }

  #addToField(byte: number, parts: SsePart[]): void {
    if (this.#field.length < MAX_FIELD_BYTES) this.#field.push(byte);
    if (this.#atStart && this.#fieldIs(BOM)) {
      this.#field = [];
      this.#atStart = false;
    } else if (this.#fieldIs(DATA_FIELD)) {
      if (this.#hasData) parts.push(TAB);
      this.#hasData = true;
      this.#state = "dataStart";
    }
  }

  #fieldIs(bytes: number[]): boolean {
    return this.#field.length === bytes.length && bytes.every((byte, index) => byte === this.#field[index]);
  }

  #endLine(parts: SsePart[]): void {
    if (this.#field.length === 0) {
      if (this.#hasData) parts.push({ end: this.#type || "message", id: this.#id });
      if (this.#id !== undefined) this.lastEventId = this.#id || undefined;
      this.#id = undefined;
      this.#hasData = false;
      this.#type = "";
    } else if (this.#field[0] === COLON) parts.push("comment");
    else if (this.#fieldIs(USUAL_TYPE)) this.#type = "";
    else if (this.#state === "field") this.#setField(decoder.decode(Uint8Array.from(this.#field)));
    this.#field = [];
    this.#state = "field";
    this.#atStart = false;
  }

  #setField(line: string): void {
    const [, name, value = ""] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
    if (name === "event") this.#type = value;
    else if (name === "id" && !value.includes("\0")) this.#id = value;
    else if (name === "retry" && /^\d+$/.test(value)) this.retryMs = Number(value);
  }
}

function bytesOf(ascii: string): number[] {
  return Array.from(ascii, (character) => character.charCodeAt(0));
}

function indexOrEnd(bytes: Uint8Array, byte: number, from: number): number {
  const index = bytes.indexOf(byte, from);
  return index < 0 ? bytes.length : index;
}
