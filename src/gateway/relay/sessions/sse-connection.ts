import { EVENT_STREAM, KEEP_ALIVE, sseEvent } from "../answer/framing.ts";
import { RelayError } from "../errors.ts";
import type { Json } from "../json.ts";
import { MAX_HELD_BYTES, SECONDS_FOR_A_PERSON } from "../limits.ts";
import { Room } from "../memory.ts";
import { errorMessage, isOwnId } from "../protocol.ts";
import { Answer } from "../upstream/answer.ts";
import { answerToUpstream, parseAnswer } from "../upstream/reply.ts";
import { fetchWithinOrigin } from "../upstream/send.ts";
import type { SseSettings } from "./sse-settings.ts";

const encoder = new TextEncoder();

/** The answer to one request from the relay. It is plain JSON unless something precedes the response. */
class Outlet {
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

  end(message?: string): void {
    if (this.#writer || message === undefined) {
      this.write(message === undefined ? KEEP_ALIVE : sseEvent(message));
      this.#writer?.close().catch(() => {});
    } else this.#response.resolve(new Response(message, { headers: { "content-type": "application/json" } }));
  }
}

interface Pending {
  id: string;
  progressToken: string | undefined;
  outlet: Outlet;
}

/** The same for every spelling of one id. */
function keyOf(id: Json | undefined): string | undefined {
  return id && JSON.stringify(JSON.parse(id.raw));
}

/** One HTTP+SSE connection. Everything arrives on its one stream, and is sorted here to the requests that wait. */
export class SseConnection {
  readonly #settings: SseSettings;
  readonly #onClose: () => void;
  readonly #abort = new AbortController();
  readonly #pending = new Map<string | undefined, Pending>();
  readonly #idleCheck: ReturnType<typeof setInterval>;
  #listener: Outlet | undefined;
  #endpoint = "";
  #lastHeaders: Headers | undefined;
  #usedAt = Date.now();
  #askedAt = 0;

  constructor(settings: SseSettings, onClose: () => void) {
    this.#settings = settings;
    this.#onClose = onClose;
    this.#idleCheck = setInterval(() => this.#closeIfIdle(), settings.idleSeconds * 250);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** False unless the stream names an endpoint on its own origin, where credentials may go. */
  async start(url: string, response: Response): Promise<boolean> {
    const answer = new Answer(response, (step) => step);
    let first = answer.events && (await answer.next());
    while (first === "comment" || (first && "event" in first && first.event !== "endpoint"))
      first = await answer.next();
    const endpoint = first && "text" in first ? URL.parse(first.text, url) : null;
    if (endpoint?.origin !== new URL(url).origin) return false;
    this.#endpoint = endpoint.href;
    void this.#read(answer);
    return true;
  }

  async post(message: Json, headers: Headers): Promise<Response> {
    this.#usedAt = Date.now();
    const method = message.get("method")?.string;
    const params = message.get("params");
    const id = method === undefined ? undefined : message.get("id");
    const outlet = new Outlet();
    if (id) {
      if (this.#pending.has(keyOf(id))) return new Response(null, { status: 409 });
      const progressToken = keyOf(params?.get("_meta")?.get("progressToken"));
      this.#pending.set(keyOf(id), { id: id.raw, progressToken, outlet });
    }
    if (method === "notifications/cancelled") this.#settle(params?.get("requestId"));
    // Some servers answer the POST only when its call is done, which may take a reply from the client.
    return Promise.race([outlet.relayed, this.#deliver(message, id, headers, outlet)]);
  }

  async #deliver(message: Json, id: Json | undefined, headers: Headers, outlet: Outlet): Promise<Response> {
    const accepted = await this.#send(message.raw, headers).catch((error) => {
      this.#settle(id);
      throw error;
    });
    if (accepted.ok) {
      await accepted.body?.cancel();
      return id ? outlet.response : new Response(null, { status: 202 });
    }
    this.#settle(id);
    if (accepted.status === 404) this.close();
    return accepted;
  }

  /** The stream for what belongs to no request. A client that reconnects replaces its last. */
  listen(): Promise<Response> {
    this.#listener?.end();
    this.#listener = new Outlet();
    this.#listener.write(KEEP_ALIVE);
    return this.#listener.response;
  }

  close(cause?: RelayError): void {
    if (this.signal.aborted) return;
    this.#abort.abort();
    clearInterval(this.#idleCheck);
    for (const { id, outlet } of this.#pending.values()) outlet.end(cause && errorMessage(id, cause.error));
    this.#pending.clear();
    this.#listener?.end();
    this.#onClose();
  }

  #send(body: string, headers: Headers | undefined): Promise<Response> {
    this.#lastHeaders = headers;
    return fetchWithinOrigin(this.#endpoint, { method: "POST", headers, body, redirect: "manual" });
  }

  async #read(answer: Answer): Promise<void> {
    const room = new Room("answer", this.#settings.tenant);
    try {
      for (let arrival = await answer.next(); arrival; arrival = await answer.next()) {
        if (arrival === "comment" || ("event" in arrival && arrival.event !== "message")) continue;
        const root = parseAnswer("head" in arrival ? await answer.hold(arrival.head, room) : arrival.text);
        for (const message of root?.isArray ? root.items : root ? [root] : []) this.#sort(message);
        room.leave();
      }
      this.close();
    } catch (error) {
      room.leave();
      this.close(error instanceof RelayError ? error : undefined);
    }
  }

  #sort(message: Json): void {
    const method = message.get("method")?.string;
    const id = message.get("id");
    if (method === undefined) {
      this.#settle(id, message.raw);
      return;
    }
    const waiting = [...this.#pending.values()].filter(({ outlet }) => !outlet.isGone);
    if (method === "notifications/progress") {
      const token = keyOf(message.get("params")?.get("progressToken"));
      const call = waiting.find(({ progressToken }) => progressToken === token);
      if (call) this.#usedAt = Date.now();
      // A task's progress outlasts the call that started it.
      (call?.outlet ?? (token && !isOwnId(token) ? this.#listener : undefined))?.relay(message);
      return;
    }
    // Nothing says which call this belongs to, so it goes to the session's owner and never to a guest.
    const outlet = waiting.findLast((call) => !isOwnId(call.id))?.outlet ?? this.#listener;
    if (outlet && !outlet.isGone) {
      if (id && method !== "ping") this.#askedAt = Date.now();
      outlet.relay(message);
    } else if (id)
      this.#send(answerToUpstream(id.raw, method), this.#lastHeaders).then(
        (sent) => sent.body?.cancel(),
        () => {},
      );
  }

  #settle(id: Json | undefined, response?: string): void {
    const call = this.#pending.get(keyOf(id));
    if (!call) return;
    this.#usedAt = Date.now();
    this.#pending.delete(keyOf(id));
    call.outlet.end(response);
  }

  /** A client that still listens is not idle. Only a write shows whether it does. */
  #closeIfIdle(): void {
    this.#listener?.write(KEEP_ALIVE);
    if (this.#listener && !this.#listener.isGone) return;
    if (this.#pending.size > 0 && Date.now() - this.#askedAt < SECONDS_FOR_A_PERSON * 1000) return;
    const { idleSeconds, timeoutSeconds } = this.#settings;
    const seconds = this.#pending.size > 0 ? Math.max(idleSeconds, timeoutSeconds) : idleSeconds;
    if (Date.now() - this.#usedAt > seconds * 1000) this.close();
  }
}
