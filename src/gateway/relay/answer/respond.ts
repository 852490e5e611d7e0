import type { Eventually } from "../../eventually.ts";
import { forgetCatalog } from "../catalog.ts";
import { copyText } from "../chunks.ts";
import { asRelayError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { lengthOf } from "../json-edit.ts";
import { SECONDS_FOR_A_PERSON, SMALL_MESSAGE_BYTES } from "../limits.ts";
import { errorMessage } from "../protocol.ts";
import type { Answer } from "../upstream/answer.ts";
import type { Reply, Said } from "../upstream/reply.ts";
import { ClientStream, HEARTBEAT_MS } from "./client-stream.ts";
import { EVENT_STREAM, KEEP_ALIVE, respondWith, sseEvent } from "./framing.ts";
import { asLargeResult, copyLargeResult, type LargeResult } from "./large.ts";
import { type Call, type Translated, translateMessage, translateResponse } from "./translate.ts";

/** An interim frame of an event stream, or the response: whole, or as the start of a large one. */
type Output = { frame: string } | Translated | LargeResult | undefined;

const UNBUFFERED = { "cache-control": "no-store", "x-accel-buffering": "no" };

/**
 * Passes a reply on, framed as the upstream framed it, and closes the exchange when it ends. Until the response
 * starts, a failure is thrown; after that it becomes the stream's last event, or aborts a JSON body.
 */
export class Responder {
  readonly #exchange: Exchange;
  /** Undefined for a session's own stream, which answers no request. */
  readonly #call: Call | undefined;
  /** The answer is a stream of notifications. Once the upstream has opened it, it may be silent for any time. */
  readonly #isListening: boolean;
  #resolve: ((response: Response) => void) | undefined;
  #reject: ((thrown: unknown) => void) | undefined;
  #stream: ClientStream | undefined;

  constructor(exchange: Exchange, call: Call | undefined, isListening: boolean) {
    this.#exchange = exchange;
    this.#call = call;
    this.#isListening = isListening;
  }

  /** Makes an answer that is slow to start an event stream, whose heartbeat finds a client that has hung up. */
  watchClient(): void {
    this.#exchange.ifSlowerThan(HEARTBEAT_MS, () => {
      if (!this.#stream) this.#open(true).keepAlive();
    });
  }

  respond(replying: Eventually<Reply>): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      void this.#relay(replying);
    });
  }

  async #relay(replying: Eventually<Reply>): Promise<void> {
    try {
      const reply = await replying;
      if (isEventStream(reply) && this.#isListening) this.#exchange.deadline.renew(Number.POSITIVE_INFINITY);
      if (isLargeJson(reply.answer) && this.#mayPipe(reply)) return this.#pipe(reply.answer.unread(), reply.status);
      let output: Output = this.#call ? undefined : { frame: KEEP_ALIVE };
      while (!output || "frame" in output) {
        if (output) await this.#open(true).write(output.frame);
        output = await this.#outputOf(reply, await reply.next(reply.link.direct));
      }
      if (!("pieces" in output)) await this.#sendStreaming(reply, output);
      else if (lengthOf(output.pieces) > SMALL_MESSAGE_BYTES) await this.#sendHeld(reply, output);
      else this.#sendSmall(reply, output);
      this.#stream?.close();
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  #sendSmall(reply: Reply, { pieces, outcome }: Translated): void {
    const { link, status } = reply;
    const isEvents = isEventStream(reply);
    const text = pieces.join("");
    reply.finish();
    this.#exchange.close(outcome);
    // Only a client of the upstream's own era knows what its 400 or 404 means.
    const keptStatus = link.direct && (status === 400 || status === 404) ? status : 200;
    if (this.#stream) void this.#stream.write(sseEvent(text));
    else this.#start(isEvents ? sseEvent(text) : text, isEvents, keptStatus);
  }

  /** It keeps its room until the client has it. A Response made of it would lie in memory uncounted. */
  async #sendHeld(reply: Reply, { pieces, outcome }: Translated): Promise<void> {
    const { deadline } = this.#exchange;
    deadline.renew();
    await this.#open(isEventStream(reply)).writeLarge(true, (write) =>
      copyText(pieces, (bytes) => deadline.wait(write(bytes))),
    );
    reply.finish();
    this.#exchange.close(outcome);
  }

  async #sendStreaming(reply: Reply, large: LargeResult): Promise<void> {
    const { answer, link, status } = reply;
    if (this.#mayPipe(reply)) return this.#pipe(prepended(large.head.bytes, answer.unread()), status);
    const { callerId, sentId, defaults: added } = this.#call as Call;
    const edits = { callerId, sentId, added, mustBeFinished: this.#exchange.era === "legacy" && link.era === "modern" };
    const isEvents = isEventStream(reply);
    await this.#open(isEvents).writeLarge(!isEvents, (write) =>
      copyLargeResult(large, reply.streaming(), edits, write),
    );
    reply.finish();
    this.#exchange.close(status);
  }

  #mayPipe(reply: Reply): boolean {
    return reply.ok && !reply.answer.events && reply.link.direct && !this.#call?.review && !this.#stream;
  }

  #fail(thrown: unknown): void {
    if (!this.#stream) {
      this.#reject?.(thrown);
      return;
    }
    const { reason, error } = asRelayError(thrown);
    this.#exchange.close(reason);
    this.#stream.fail(this.#call && errorMessage(this.#call.callerId, error));
  }

  /** The runtime copies the body without running any of our code. */
  #pipe(body: ReadableStream, status: number): void {
    this.#exchange.close(status);
    this.#start(body, false);
  }

  #open(isEvents: boolean): ClientStream {
    if (!this.#stream) {
      this.#stream = new ClientStream(this.#exchange, isEvents, this.#isListening);
      if (isEvents) Object.assign(this.#exchange.responseHeaders, UNBUFFERED);
      this.#start(this.#stream.readable, isEvents);
    }
    return this.#stream;
  }

  #start(body: BodyInit, isEvents: boolean, status = 200): void {
    this.#resolve?.(respondWith(this.#exchange.responseHeaders, body, status, isEvents ? EVENT_STREAM : undefined));
  }

  /** Undefined where the client is told nothing. */
  #outputOf(reply: Reply, said: Said): Eventually<Output> {
    const exchange = this.#exchange;
    const call = this.#call;
    if (said === "comment") return { frame: KEEP_ALIVE };
    if ("response" in said) return call && translateResponse(exchange, reply.link, call, said.response);
    if ("head" in said) {
      const large = call && !call.mustReview && asLargeResult(said.head, call.sentId, Object.keys(call.defaults));
      return large || reply.hold(said.head).then(() => undefined);
    }
    if (!reply.answer.events) return undefined;
    if (said.message.optional("id") && said.method !== "ping") exchange.deadline.renew(SECONDS_FOR_A_PERSON);
    if (said.method === "notifications/progress") exchange.deadline.renew();
    if (said.method === "notifications/tools/list_changed") forgetCatalog(exchange, reply.link);
    const text = translateMessage(exchange, reply.link, call, said.message, said.method);
    // A call's events lose their ids: the relay resumes such a stream itself, where it can check the response.
    return text === undefined ? undefined : { frame: sseEvent(text, call ? undefined : reply.answer.eventId) };
  }
}

function isEventStream({ ok, answer }: Reply): boolean {
  return ok && answer.events !== undefined;
}

function isLargeJson({ length = 0, type }: Answer): boolean {
  return length > SMALL_MESSAGE_BYTES && /^application\/json/i.test(type);
}

function prepended(head: Uint8Array, rest: ReadableStream): ReadableStream {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  writer.write(head).catch(() => {});
  writer.releaseLock();
  rest.pipeTo(writable).catch(() => {});
  return readable;
}
