import { NoRoom, Room } from "../../memory/room.ts";
import { KEEP_ALIVE } from "../answer/framing.ts";
import { idOfLargeResult } from "../answer/large.ts";
import { discard } from "../chunks.ts";
import { asRelayError, RelayError } from "../errors.ts";
import type { Json } from "../json.ts";
import { SECONDS_FOR_A_PERSON } from "../limits.ts";
import { errorMessage, isOwnId } from "../protocol.ts";
import { Answer } from "../upstream/answer.ts";
import { answerToUpstream, parseAnswer } from "../upstream/reply.ts";
import { fetchWithinOrigin } from "../upstream/send.ts";
import { Outlet } from "./outlet.ts";
import type { SseSettings } from "./sse-settings.ts";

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
    const answer = new Answer(response);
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
      discard(accepted);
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
        if ("head" in arrival) this.#sortLarge(await answer.hold(arrival.head, room));
        else this.#sortText(arrival.text);
        room.leave();
      }
      this.close();
    } catch (error) {
      room.leave();
      this.close(error instanceof RelayError || error instanceof NoRoom ? asRelayError(error) : undefined);
    }
  }

  /** A large result is passed on as it is, since its edges tell whose it is. */
  #sortLarge(bytes: Uint8Array): void {
    const id = idOfLargeResult(bytes);
    if (id === undefined) this.#sortText(new TextDecoder().decode(bytes));
    else this.#settle(parseAnswer(id), bytes);
  }

  #sortText(text: string): void {
    const root = parseAnswer(text);
    for (const message of root?.isArray ? root.items : root ? [root] : []) this.#sort(message);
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
    } else if (id) this.#send(answerToUpstream(id.raw, method), this.#lastHeaders).then(discard, () => {});
  }

  #settle(id: Json | undefined, response?: string | Uint8Array): void {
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
