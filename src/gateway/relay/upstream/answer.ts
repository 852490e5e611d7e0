import type { Eventually } from "../../eventually.ts";
import type { Room } from "../../memory/room.ts";
import { ChunkReader, GrowingBytes, gather, statedLength, WIDE_READ } from "../chunks.ts";
import { type Deadline, FIRST_TICK_MS } from "../deadline.ts";
import { connectionLost, failure } from "../errors.ts";
import { SMALL_MESSAGE_BYTES } from "../limits.ts";
import { SseDecoder, type SsePart } from "./sse-decoder.ts";

/** A small message whole, the first bytes of a large one, or a keep-alive comment. */
export type Arrival = { event: string; text: string } | { head: GrowingBytes } | "comment";

const decoder = new TextDecoder();

/** The messages in the body of an upstream's HTTP answer, whether it is one JSON text or an event stream. */
export class Answer {
  readonly response: Response;
  readonly status: number;
  readonly type: string;
  /** Present for an event stream. */
  readonly events: SseDecoder | undefined;
  /** Of a JSON body, if it is stated. */
  readonly length: number | undefined;
  /** The id of the event that was read last, if it has one. */
  eventId: string | undefined;
  readonly #deadline: Deadline | undefined;
  #reader: ChunkReader | undefined;
  #parts: SsePart[] = [];
  #nextPart = 0;
  #ended = false;
  #partial: GrowingBytes | undefined;

  constructor(response: Response, deadline?: Deadline) {
    const { headers } = response;
    this.response = response;
    this.status = response.status;
    this.type = headers.get("content-type") ?? "";
    this.events = /^text\/event-stream/i.test(this.type) ? new SseDecoder() : undefined;
    this.length = this.events ? undefined : statedLength(headers);
    this.#deadline = deadline;
  }

  /** Undefined at the end. An event that the stream cuts short is dropped, as the standard has it. */
  next(): Promise<Arrival | undefined> {
    if (this.#ended || this.length === undefined || this.length > SMALL_MESSAGE_BYTES) return this.#nextInParts();
    this.#ended = true;
    return this.#wait(this.response.text()).then((text) => ({ event: "message", text }));
  }

  async #nextInParts(): Promise<Arrival | undefined> {
    for (;;) {
      while (this.#needsChunk) this.#split(await this.#readChunk());
      const part = this.#take();
      if (!part || part === "comment") return part;
      const gathered = this.#partial;
      this.#partial = undefined;
      if ("end" in part) return { event: part.end, text: decoder.decode(gathered?.bytes) };
      const following = this.#parts[this.#nextPart];
      if (!gathered && part.length <= SMALL_MESSAGE_BYTES && typeof following === "object" && "end" in following) {
        this.#take();
        return { event: following.end, text: decoder.decode(part) };
      }
      const longer = gathered ?? new GrowingBytes();
      longer.append(part);
      if (longer.length > SMALL_MESSAGE_BYTES) return { head: longer };
      this.#partial = longer;
    }
  }

  /** More of a large message, valid until the next call; undefined once it is complete. */
  async more(largest?: number): Promise<Uint8Array | undefined> {
    for (;;) {
      while (this.#needsChunk) this.#split(await this.#readChunk(largest));
      const part = this.#take();
      if (!part) throw connectionLost();
      if (part !== "comment") return "end" in part ? undefined : part;
    }
  }

  /** A large message whole. The time that it waits for room is not the upstream's. */
  async hold(head: GrowingBytes, room: Room): Promise<Uint8Array> {
    const more = (): Promise<Uint8Array | undefined> => this.more(WIDE_READ);
    const bytes = await gather(room, head.bytes, more, this.length, () => this.#deadline?.renew());
    if (bytes) return bytes;
    throw failure("answer_too_large", "The upstream's answer must be read whole, and exceeds the limit of 16 MiB.");
  }

  /** Hands over what is still unread of a JSON body, right after its head. */
  unread(): ReadableStream {
    this.#reader?.release();
    this.#ended = true;
    return this.response.body as ReadableStream;
  }

  /** Reads on to the end that follows a final message, so that the connection can be used again. */
  drain(ctx: ExecutionContext): void {
    const reader = this.#ended ? undefined : this.#open();
    const deadline = this.#deadline;
    this.#ended = true;
    if (!reader || !deadline) return;
    const alarm = deadline.alarm(FIRST_TICK_MS, () => reader.cancel());
    const finish = (chunk?: unknown): void => {
      deadline.cancel(alarm);
      if (chunk) reader.cancel();
    };
    ctx.waitUntil(reader.read().then(finish, finish));
  }

  cancel(): void {
    if (!this.#ended) this.#open()?.cancel();
    this.#ended = true;
  }

  #wait<T>(step: Promise<T>): Promise<T> {
    return this.#deadline?.wait(step) ?? step;
  }

  #open(): ChunkReader | undefined {
    const body = this.#reader ? undefined : this.response.body;
    if (body) this.#reader = new ChunkReader(body);
    return this.#reader;
  }

  get #needsChunk(): boolean {
    return !this.#ended && this.#nextPart === this.#parts.length;
  }

  #readChunk(largest?: number): Eventually<Uint8Array | undefined> {
    const reader = this.#open();
    return reader && this.#wait(reader.read(largest));
  }

  #split(chunk: Uint8Array | undefined): void {
    this.#parts = [];
    this.#nextPart = 0;
    if (!chunk) this.#ended = true;
    if (!this.events) this.#parts.push(chunk ?? { end: "message" });
    else if (chunk) this.events.push(chunk, this.#parts);
  }

  #take(): SsePart | undefined {
    const part = this.#nextPart < this.#parts.length ? this.#parts[this.#nextPart++] : undefined;
    if (typeof part === "object" && "end" in part) this.eventId = part.id;
    return part;
  }
}
