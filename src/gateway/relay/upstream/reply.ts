import { Room } from "../../memory/room.ts";
import { type GrowingBytes, WIDE_READ } from "../chunks.ts";
import { connectionLost, hasReason, httpError, invalidAnswer, notCarried } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { Json, sameId } from "../json.ts";
import { JsonFault } from "../json-scanner.ts";
import { MAX_ANSWER_DEPTH } from "../limits.ts";
import { CODE, errorMessage, resultMessage } from "../protocol.ts";
import type { Answer, Arrival } from "./answer.ts";
import { type Link, type Outgoing, send, sendAside } from "./send.ts";

/** What the upstream said next. A head is the start of a large message, which the reader streams or holds. */
export type Said = { response: Json } | { message: Json; method: string } | { head: GrowingBytes } | "comment";

const DEFAULT_RETRY_MS = 1000;
const SHORTEST_RETRY_MS = 50;
const MODERN_ERRORS: number[] = [CODE.headerMismatch, CODE.missingCapability, CODE.unsupportedVersion];

/** Undefined for text that is not JSON. */
export function parseAnswer(text: string): Json | undefined {
  try {
    return Json.parse(text, MAX_ANSWER_DEPTH).root;
  } catch (fault) {
    if (fault instanceof JsonFault) return undefined;
    throw fault;
  }
}

export function errorCode(response: Json | undefined): number {
  return Number(response?.get("error")?.get("code")?.raw);
}

/** The answer to an upstream's request that no client can take, so that the upstream does not wait. */
export function answerToUpstream(id: string, method: string): string {
  return method === "ping" ? resultMessage(id, "{}") : errorMessage(id, notCarried(method).error);
}

/** All that an upstream says in reply to one request, up to its response. Responses to other ids are dropped. */
export class Reply {
  readonly link: Link;
  /** As it was sent. Undefined for a stream that answers no request. */
  readonly id: string | undefined;
  readonly status: number;
  answer: Answer;
  /** The JSON-RPC error that came with an HTTP error status, if any did. */
  rejection: Json | undefined;
  readonly #exchange: Exchange;
  #batch: Json[] = [];
  #room: Room | undefined;

  private constructor(exchange: Exchange, link: Link, id: string | undefined, answer: Answer) {
    this.#exchange = exchange;
    this.link = link;
    this.id = id;
    this.answer = answer;
    this.status = answer.status;
  }

  static to(exchange: Exchange, link: Link, id: string | undefined, outgoing: Outgoing): Promise<Reply> {
    return send(exchange, link, outgoing).then((answer) => {
      const reply = new Reply(exchange, link, id, answer);
      exchange.onClose(() => reply.#close());
      return reply.ok ? reply : reply.#readRejection();
    });
  }

  async #readRejection(): Promise<Reply> {
    const arrival = await this.answer.next();
    const root = typeof arrival === "object" && "text" in arrival ? parseAnswer(arrival.text) : undefined;
    // Other APIs' errors have a code too.
    if (root?.get("jsonrpc") && Number.isInteger(errorCode(root))) this.rejection = root;
    this.answer.cancel();
    return this;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** The upstream turned the request away unread, as it does one of another era or of a session that it has lost. */
  get wasTurnedAway(): boolean {
    if (this.link.session && (this.status === 403 || this.status === 410)) return true;
    if (this.status !== 400 && this.status !== 404 && this.status !== 405) return false;
    if (this.link.era === "legacy") return true;
    const code = errorCode(this.rejection);
    const isAboutThisRequest = this.#isMine(this.rejection?.get("id")) && code !== CODE.unsupportedVersion;
    return !isAboutThisRequest || code === CODE.invalidRequest || code === -32000;
  }

  /** The upstream is in trouble, or will not serve this user just now. That says nothing of its era. */
  get isInconclusive(): boolean {
    return this.status >= 500 || this.status === 403 || this.status === 408 || this.status === 429;
  }

  get hasModernError(): boolean {
    return MODERN_ERRORS.includes(errorCode(this.rejection));
  }

  /** `takesRequests`: the client can be asked things. Otherwise the upstream's requests are answered here. */
  async next(takesRequests: boolean): Promise<Said> {
    if (this.rejection) return { response: this.rejection };
    if (!this.ok) throw httpError(this.status);
    for (;;) {
      let root = this.#batch.pop();
      if (!root) {
        this.#room?.leave();
        let arrival: Arrival | undefined;
        try {
          arrival = await this.answer.next();
        } catch (thrown) {
          // A stream that is reset is resumed like one that is closed.
          if (!this.answer.events || !hasReason(thrown, "upstream_unreachable")) throw thrown;
        }
        if (!arrival) await this.#resume();
        else if (arrival === "comment" || "head" in arrival) return arrival;
        else if (arrival.event === "message") root = parseAnswer(arrival.text);
      }
      const said = root && this.#understand(root, takesRequests);
      if (said) return said;
    }
  }

  /** Reads the rest of a large message, so that `next` returns it whole. */
  async hold(head: GrowingBytes): Promise<void> {
    const room = this.#ownRoom();
    const bytes = await this.answer.hold(head, room);
    const text = new TextDecoder().decode(bytes);
    room.settle(bytes.length, text);
    const root = parseAnswer(text);
    if (root) this.#batch.push(root);
  }

  /** For a large message that streams: gives its next bytes, through a wide buffer if there is room to spare. */
  streaming(): () => Promise<Uint8Array | undefined> {
    const largest = this.#ownRoom().tryTakeSpare(WIDE_READ) ? WIDE_READ : undefined;
    return () => this.answer.more(largest);
  }

  /** The response alone, for a request whose other messages go nowhere. */
  async response(): Promise<Json> {
    for (;;) {
      const said = await this.next(false);
      if (said === "comment" || "message" in said) continue;
      if ("head" in said) await this.hold(said.head);
      else {
        this.finish();
        return said.response;
      }
    }
  }

  /** Call this once the response has been read. */
  finish(): void {
    this.answer.drain(this.#exchange.gateway.ctx);
    this.#room?.leave();
  }

  #close(): void {
    this.answer.cancel();
    this.#room?.leave();
  }

  #ownRoom(): Room {
    this.#room ??= new Room("answer", this.#exchange.tenant.objectId);
    return this.#room;
  }

  #isMine(id: Json | undefined): boolean {
    return id !== undefined && this.id !== undefined && sameId(id.raw, this.id);
  }

  #understand(root: Json, takesRequests: boolean): Said | undefined {
    // 2025-03-26 lets a server batch its messages.
    if (root.isArray) this.#batch = root.items.filter((item) => item.isObject).reverse();
    const id = root.get("id");
    const method = root.get("method")?.string;
    const result = root.get("result");
    const error = root.get("error");
    if (method === undefined) {
      const isError = error?.isObject && (!result || result.raw === "null");
      const isResult = result?.isObject && (!error || error.raw === "null");
      // A server that could not read the id answers with none.
      const isUnaddressed = isError && root.get("jsonrpc") && (!id || id.raw === "null");
      const isMine = this.#isMine(id) || (isUnaddressed && this.id !== undefined);
      return isMine && (isResult || isError) ? { response: root } : undefined;
    }
    if (result || error) return undefined;
    if (!id || takesRequests) return { message: root, method };
    if (this.link.era === "legacy") sendAside(this.#exchange, this.link, { body: answerToUpstream(id.raw, method) });
    return undefined;
  }

  /** 2025-11-25 lets a server close a stream early; the rest is fetched by event id, and nothing runs twice. */
  async #resume(): Promise<void> {
    const events = this.answer.events;
    if (!events) throw invalidAnswer("it is not a JSON-RPC response to this request");
    const { lastEventId, retryMs = DEFAULT_RETRY_MS } = events;
    if (!lastEventId || this.link.era !== "legacy" || this.id === undefined) throw connectionLost();
    await this.#exchange.deadline.wait(scheduler.wait(Math.max(retryMs, SHORTEST_RETRY_MS)));
    this.answer = await send(this.#exchange, this.link, { method: "GET", headers: { "last-event-id": lastEventId } });
    if (!this.answer.response.ok || !this.answer.events) throw connectionLost();
    Object.assign(this.answer.events, { lastEventId, retryMs });
  }
}
