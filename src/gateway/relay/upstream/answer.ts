import { ChunkReader, GrowingBytes, statedLength } from "../chunks.ts";
import { connectionLost, failure } from "../errors.ts";
import { SMALL_MESSAGE_BYTES } from "../limits.ts";
import type { Room } from "../memory.ts";
import { SseDecoder, type SsePart } from "./sse-decoder.ts";

/** A small message whole, the first bytes of a large one, or a keep-alive comment. */
export type Arrival = { event: string; text: string } | { head: GrowingBytes } | "comment";

type Wait = <T>(step: Promise<T>) => Promise<T>;

const DRAIN_MS = 1000;
const decoder = new TextDecoder();

/** The messages in the body of an upstream's HTTP answer, whether it is one JSON text or an event stream. */
export class Answer {
  readonly response: Response;
  /** Present for an event stream. */
  readonly events: SseDecoder | undefined;
  readonly length: number | undefined;
  /** The id of the event that was read last, if it has one. */
  eventId: string | undefined;
  readonly #wait: Wait;
  #reader: ChunkReader | undefined;
  #parts: SsePart[] = [];
  #nextPart = 0;
  #ended = false;
  #partial: GrowingBytes | undefined;

  constructor(response: Response, wait: Wait) {
    this.response = response;
    this.events = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "")
      ? new SseDecoder()
      : undefined;
    this.length = statedLength(response.headers);
    this.#wait = wait;
  }

  /** Undefined at the end. An event that the stream cuts short is dropped, as the standard has it. */
  async next(): Promise<Arrival | undefined> {
    if (!this.events && !this.#ended && this.length !== undefined && this.length <= SMALL_MESSAGE_BYTES) {
      this.#ended = true;
      return { event: "message", text: await this.#wait(this.response.text()) };
    }
    for (let part = this.#take() ?? (await this.#read()); part; part = this.#take() ?? (await this.#read())) {
      if (part === "comment") return part;
      const gathered = this.#partial ?? new GrowingBytes();
      this.#partial = undefined;
      if ("end" in part) return { event: part.end, text: decoder.decode(gathered.bytes) };
      gathered.append(part);
      if (gathered.length > SMALL_MESSAGE_BYTES) return { head: gathered };
      this.#partial = gathered;
    }
    return undefined;
  }

  /** More of a large message, valid until the next call; undefined once it is complete. */
  async more(): Promise<Uint8Array | undefined> {
    for (;;) {
      const part = this.#take() ?? (await this.#read());
      if (!part) throw connectionLost();
      if (part !== "comment") return "end" in part ? undefined : part;
    }
  }

  /** A large message whole. */
  async hold(head: GrowingBytes, room: Room): Promise<Uint8Array> {
    const bytes = await room.gather(head, () => this.more(), this.events ? undefined : this.length);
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
    if (this.#ended) return;
    const reader = this.#open();
    this.#ended = true;
    const timer = setTimeout(() => reader?.cancel(), DRAIN_MS);
    const finish = (chunk?: unknown): void => {
      clearTimeout(timer);
      if (chunk) reader?.cancel();
    };
    ctx.waitUntil(Promise.resolve(reader?.read()).then(finish, finish));
  }

  cancel(): void {
    if (!this.#ended) this.#open()?.cancel();
    this.#ended = true;
  }

  #open(): ChunkReader | undefined {
    if (!this.#reader && this.response.body) this.#reader = new ChunkReader(this.response.body);
    return this.#reader;
  }

  #take(): SsePart | undefined {
    const part = this.#nextPart < this.#parts.length ? this.#parts[this.#nextPart++] : undefined;
    if (typeof part === "object" && "end" in part) this.eventId = part.id;
    return part;
  }

  async #read(): Promise<SsePart | undefined> {
    this.#parts = [];
    this.#nextPart = 0;
    while (!this.#ended && this.#parts.length === 0) {
      const reader = this.#open();
      const chunk = reader && (await this.#wait(reader.read()));
      if (!chunk) this.#ended = true;
      if (!this.events) return chunk ?? { end: "message" };
      if (chunk) this.events.push(chunk, this.#parts);
    }
    return this.#take();
  }
}
