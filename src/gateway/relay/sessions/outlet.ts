import { EVENT_STREAM, KEEP_ALIVE, sseEvent } from "../answer/framing.ts";
import type { Json } from "../json.ts";
import { MAX_HELD_BYTES } from "../limits.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** The answer to one request from the relay. It is plain JSON unless something precedes the response. */
export class Outlet {
  readonly #response = Promise.withResolvers<Response>();
  readonly #relayed = Promise.withResolvers<Response>();
  #writer: WritableStreamDefaultWriter | undefined;
  #unsent = 0;
  isGone = false;

  get response(): Promise<Response> {
    return this.#response.promise;
  }

  /** The response, but only once it has a message of the upstream's in it. */
  get relayed(): Promise<Response> {
    return this.#relayed.promise;
  }

  relay(message: Json): void {
    this.write(sseEvent(message.raw));
    this.#relayed.resolve(this.response);
  }

  /** Never waits, since one slow reader would stall the whole session. One that falls far behind is cut off. */
  write(frame: string): void {
    if (!this.#writer) {
      const { readable, writable } = new IdentityTransformStream();
      this.#writer = writable.getWriter();
      this.#response.resolve(new Response(readable, { headers: { "content-type": EVENT_STREAM } }));
    }
    if (this.#unsent > MAX_HELD_BYTES) this.isGone = true;
    if (this.isGone) {
      this.#writer.abort().catch(() => {});
      return;
    }
    this.#unsent += frame.length;
    this.#writer.write(encoder.encode(frame)).then(
      () => (this.#unsent -= frame.length),
      () => (this.isGone = true),
    );
  }

  end(message?: string | Uint8Array): void {
    if (this.#writer || message === undefined) {
      this.write(
        message === undefined ? KEEP_ALIVE : sseEvent(typeof message === "string" ? message : decoder.decode(message)),
      );
      this.#writer?.close().catch(() => {});
    } else this.#response.resolve(new Response(message, { headers: { "content-type": "application/json" } }));
  }
}
