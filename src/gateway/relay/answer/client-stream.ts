import type { Exchange } from "../exchange.ts";
import { EVENT_BROKEN, EVENT_END, EVENT_START, KEEP_ALIVE, sseEvent } from "./framing.ts";

/** A socket shows that its client has gone only when it is written to, and that is how a modern client cancels. */
export const HEARTBEAT_MS = 1000;
/** For a legacy client's call, only so that proxies keep the stream open and the relay lets go in the end. */
const SLOW_HEARTBEAT_MS = 15_000;
const [LF, CR, SPACE] = [10, 13, 32];

const encoder = new TextEncoder();

/** A response body that is written as the upstream's comes in: events, or one JSON text. */
export class ClientStream {
  readonly readable: ReadableStream;
  readonly #writer: WritableStreamDefaultWriter;
  readonly #exchange: Exchange;
  readonly #isEvents: boolean;
  #midMessage = false;

  constructor(exchange: Exchange, isEvents: boolean, isListening: boolean) {
    const { readable, writable } = new IdentityTransformStream();
    this.readable = readable;
    this.#writer = writable.getWriter();
    this.#exchange = exchange;
    this.#isEvents = isEvents;
    if (!isEvents) return;
    // Servers allow a session one stream, so a listener that has gone keeps its client from listening again.
    const isUrgent = exchange.era === "modern" || isListening;
    const heartbeat = setInterval(() => this.keepAlive(), isUrgent ? HEARTBEAT_MS : SLOW_HEARTBEAT_MS);
    exchange.onClose(() => clearInterval(heartbeat));
  }

  keepAlive(): void {
    if (!this.#midMessage) void this.write(KEEP_ALIVE);
  }

  /** Resolves when the client has taken it, so that a slow reader slows the upstream. */
  write(data: string | Uint8Array): Promise<void> {
    return this.#writer
      .write(typeof data === "string" ? encoder.encode(data) : data)
      .catch(() => this.#exchange.disconnect());
  }

  /** Writes one message in pieces. `mayBreakLines` for pieces of a JSON body, which an event's one line cannot take. */
  async writeLarge(
    mayBreakLines: boolean,
    copy: (write: (piece: Uint8Array) => Promise<void>) => Promise<void>,
  ): Promise<void> {
    this.#midMessage = true;
    if (this.#isEvents) void this.write(EVENT_START);
    await copy(async (piece) => {
      if (this.#isEvents && mayBreakLines) joinLines(piece);
      await this.write(piece);
      // The deadline measures the upstream's silence, not the time that a slow reader takes.
      this.#exchange.deadline.renew();
    });
    if (this.#isEvents) void this.write(EVENT_END);
    this.#midMessage = false;
  }

  close(): void {
    this.#writer.close().catch(() => {});
  }

  /** Ends with an error message where the framing allows one. */
  fail(message: string | undefined): void {
    if (!this.#isEvents) this.#writer.abort().catch(() => {});
    else if (message !== undefined) void this.write((this.#midMessage ? EVENT_BROKEN : "") + sseEvent(message));
    this.close();
  }
}

function joinLines(json: Uint8Array): void {
  for (const lineBreak of [LF, CR]) {
    for (let at = json.indexOf(lineBreak); at >= 0; at = json.indexOf(lineBreak, at)) json[at] = SPACE;
  }
}
