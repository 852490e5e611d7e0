import { forgetCatalog } from "../catalog.ts";
import { copyText } from "../chunks.ts";
import { asRelayError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { SECONDS_FOR_A_PERSON, SMALL_MESSAGE_BYTES } from "../limits.ts";
import { errorMessage } from "../protocol.ts";
import type { Answer } from "../upstream/answer.ts";
import type { Reply } from "../upstream/reply.ts";
import { ClientStream, HEARTBEAT_MS } from "./client-stream.ts";
import { EVENT_STREAM, KEEP_ALIVE, respondWith, sseEvent } from "./framing.ts";
import { asLargeResult, copyLargeResult, type LargeResult } from "./large.ts";
import { type Call, type Translated, translateMessage, translateResponse } from "./translate.ts";

/** An interim frame of an event stream, or the response: whole, or as the start of a large one. */
type Output = { frame: string } | Translated | LargeResult;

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
  readonly #response = Promise.withResolvers<Response>();
  #stream: ClientStream | undefined;

  constructor(exchange: Exchange, call: Call | undefined, isListening: boolean) {
    this.#exchange = exchange;
    this.#call = call;
    this.#isListening = isListening;
  }

  /** Makes an answer that is slow to start an event stream, whose heartbeat finds a client that has hung up. */
  watchClient(): void {
    this.#exchange.deadline.ifSlowerThan(HEARTBEAT_MS, () => {
      if (!this.#stream && !this.#exchange.isClosed) this.#open(true).keepAlive();
    });
  }

  respond(replying: Reply | Promise<Reply>): Promise<Response> {
    this.#relay(replying).catch((thrown) => this.#fail(thrown));
    return this.#response.promise;
  }

  async #relay(replying: Reply | Promise<Reply>): Promise<void> {
    const reply = await replying;
    const exchange = this.#exchange;
    const call = this.#call;
    const { answer, status, link } = reply;
    const isEvents = reply.ok && answer.events !== undefined;
    if (isEvents && this.#isListening) exchange.deadline.renew(Number.POSITIVE_INFINITY);
    const mayPipe = reply.ok && !isEvents && link.direct && !call?.review;
    if (mayPipe && !this.#stream && isLargeJson(answer)) return this.#pipe(answer.unread(), status);

    let output: Output = call ? await this.#next(reply) : { frame: KEEP_ALIVE };
    for (; "frame" in output; output = await this.#next(reply)) await this.#open(true).write(output.frame);
    if ("text" in output && output.text.length > SMALL_MESSAGE_BYTES) {
      // It keeps its room until the client has it. A Response made of it would lie in memory uncounted.
      const { text, outcome } = output;
      exchange.deadline.renew();
      await this.#open(isEvents).writeLarge(true, (write) =>
        copyText(text, (piece) => exchange.deadline.wait(write(piece))),
      );
      reply.finish();
      exchange.close(outcome);
    } else if ("text" in output) {
      reply.finish();
      exchange.close(output.outcome);
      // Only a client of the upstream's own era knows what its 400 or 404 means.
      const keptStatus = link.direct && (status === 400 || status === 404) ? status : 200;
      if (!this.#stream) return this.#start(isEvents ? sseEvent(output.text) : output.text, isEvents, keptStatus);
      void this.#stream.write(sseEvent(output.text));
    } else if (mayPipe && !this.#stream) return this.#pipe(prepended(output.head.bytes, answer.unread()), status);
    else {
      const large = output;
      const { callerId, sentId, defaults } = call as Call;
      const edits = {
        callerId,
        sentId,
        added: defaults,
        mustBeFinished: exchange.era === "legacy" && link.era === "modern",
      };
      await this.#open(isEvents).writeLarge(!isEvents, (write) => copyLargeResult(large, reply.answer, edits, write));
      reply.finish();
      exchange.close(status);
    }
    this.#stream?.close();
  }

  #fail(thrown: unknown): void {
    if (!this.#stream) {
      this.#response.reject(thrown);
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
    this.#response.resolve(
      respondWith(this.#exchange.responseHeaders, body, status, isEvents ? EVENT_STREAM : undefined),
    );
  }

  async #next(reply: Reply): Promise<Output> {
    const exchange = this.#exchange;
    const call = this.#call;
    for (;;) {
      const said = await reply.next(reply.link.direct);
      if (said === "comment") return { frame: KEEP_ALIVE };
      if ("head" in said) {
        const large = call && !call.mustReview && asLargeResult(said.head, call.sentId, Object.keys(call.defaults));
        if (large) return large;
        await reply.hold(said.head);
      } else if ("response" in said) {
        if (call) return translateResponse(exchange, reply.link, call, said.response);
      } else if (reply.answer.events) {
        if (said.message.optional("id") && said.method !== "ping") exchange.deadline.renew(SECONDS_FOR_A_PERSON);
        if (said.method === "notifications/progress") exchange.deadline.renew();
        if (said.method === "notifications/tools/list_changed") forgetCatalog(exchange, reply.link);
        const text = translateMessage(exchange, reply.link, call, said.message, said.method);
        // A call's events lose their ids: the relay resumes such a stream itself, where it can check the response.
        if (text !== undefined) return { frame: sseEvent(text, call ? undefined : reply.answer.eventId) };
      }
    }
  }
}

function isLargeJson({ length = 0, response }: Answer): boolean {
  return length > SMALL_MESSAGE_BYTES && /^application\/json/i.test(response.headers.get("content-type") ?? "");
}

function prepended(head: Uint8Array, rest: ReadableStream): ReadableStream {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  writer.write(head).catch(() => {});
  writer.releaseLock();
  rest.pipeTo(writable).catch(() => {});
  return readable;
}
