import { forgetCatalog } from "../catalog.ts";
import { asRelayError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { SMALL_MESSAGE_BYTES } from "../limits.ts";
import { errorMessage } from "../protocol.ts";
import type { Reply } from "../upstream/reply.ts";
import { EVENT_BROKEN, EVENT_END, EVENT_START, EVENT_STREAM, KEEP_ALIVE, respondWith, sseEvent } from "./framing.ts";
import { asLargeResult, copyLargeResult, type LargeResult } from "./large.ts";
import { type Call, translateMessage, translateResponse } from "./translate.ts";

/** An interim frame of an event stream, or the response: whole, or as the start of a large one. */
type Output = { frame: string } | { text: string; outcome: string } | LargeResult;

/** While the upstream waits for the client's user, its silence is no fault. */
const SECONDS_FOR_A_PERSON = 600;

const UNBUFFERED = { "cache-control": "no-store", "x-accel-buffering": "no" };

const encoder = new TextEncoder();

/**
 * Passes a reply on, framed as the upstream framed it, and closes the exchange when it ends. Until the first byte
 * is sent a failure is thrown; after that it becomes the stream's last event, or aborts a JSON body.
 */
export class Responder {
  readonly #exchange: Exchange;
  readonly #reply: Reply;
  /** Undefined for a session's own stream, which answers no request. */
  readonly #call: Call | undefined;

  constructor(exchange: Exchange, reply: Reply, call: Call | undefined) {
    this.#exchange = exchange;
    this.#reply = reply;
    this.#call = call;
  }

  async respond(): Promise<Response> {
    const { answer, status, ok, link } = this.#reply;
    const isStream = ok && answer.events !== undefined;
    const pipes = ok && !isStream && this.#leavesResultAlone();
    if (pipes && (answer.length ?? 0) > SMALL_MESSAGE_BYTES && isJson(answer.response)) {
      return this.#piped(answer.unread());
    }
    const first = this.#call ? await this.#next() : { frame: KEEP_ALIVE };
    if ("text" in first) {
      this.#reply.finish();
      this.#exchange.close(first.outcome);
      // Only a client of the upstream's own era knows what its 400 or 404 means.
      const keptStatus = link.direct && (status === 400 || status === 404) ? status : 200;
      return this.#response(isStream ? sseEvent(first.text) : first.text, isStream, keptStatus);
    }

    const { readable, writable } = new IdentityTransformStream();
    const writer = writable.getWriter();
    if (pipes && "head" in first) {
      writer.write(first.head.bytes).catch(() => {});
      writer.releaseLock();
      answer
        .unread()
        .pipeTo(writable)
        .catch(() => {});
      return this.#piped(readable);
    }
    void this.#pump(first, writer, isStream);
    if (isStream) Object.assign(this.#exchange.responseHeaders, UNBUFFERED);
    return this.#response(readable, isStream, 200);
  }

  #leavesResultAlone(): boolean {
    const call = this.#call;
    return this.#reply.link.direct && call !== undefined && !call.review;
  }

  /** The runtime copies the rest without running any of our code. */
  #piped(body: ReadableStream): Response {
    this.#exchange.close(this.#reply.status);
    return this.#response(body, false, 200);
  }

  #response(body: BodyInit, isStream: boolean, status: number): Response {
    return respondWith(this.#exchange.responseHeaders, body, status, isStream ? EVENT_STREAM : undefined);
  }

  async #next(): Promise<Output> {
    const [exchange, reply, call] = [this.#exchange, this.#reply, this.#call];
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
        const isRequest = said.message.members.has("id");
        if (isRequest || said.method === "notifications/progress")
          exchange.deadline.renew(isRequest ? SECONDS_FOR_A_PERSON : 0);
        if (said.method === "notifications/tools/list_changed") forgetCatalog(exchange, reply.link);
        const text = translateMessage(exchange, reply.link, call, said.message, said.method);
        // A call's events lose their ids: the relay resumes such a stream itself, where it can check the response.
        if (text !== undefined) return { frame: sseEvent(text, call ? undefined : reply.answer.events.lastEventId) };
      }
    }
  }

  async #pump(first: Output, writer: WritableStreamDefaultWriter, isStream: boolean): Promise<void> {
    const exchange = this.#exchange;
    const write = (data: string | Uint8Array): Promise<void> =>
      writer.write(typeof data === "string" ? encoder.encode(data) : data).catch(() => exchange.disconnect());
    let midEvent = false;
    try {
      let output = first;
      for (; "frame" in output; output = await this.#next()) await write(output.frame);
      if ("text" in output) await write(sseEvent(output.text));
      else {
        midEvent = true;
        await this.#copy(output, write, isStream);
      }
      this.#reply.finish();
      exchange.close("text" in output ? output.outcome : this.#reply.status);
    } catch (thrown) {
      const { reason, error } = asRelayError(thrown);
      exchange.close(reason);
      if (!isStream) return writer.abort(reason).catch(() => {});
      if (this.#call) await write((midEvent ? EVENT_BROKEN : "") + sseEvent(errorMessage(this.#call.callerId, error)));
    }
    await writer.close().catch(() => {});
  }

  async #copy(
    large: LargeResult,
    write: (data: string | Uint8Array) => Promise<void>,
    isStream: boolean,
  ): Promise<void> {
    const { callerId, sentId, defaults } = this.#call as Call;
    const { deadline, era } = this.#exchange;
    const mustBeFinished = era === "legacy" && this.#reply.link.era === "modern";
    if (isStream) void write(EVENT_START);
    // The deadline measures the upstream's silence, not the time that a slow reader takes.
    const edits = { callerId, sentId, added: defaults, mustBeFinished };
    await copyLargeResult(large, this.#reply.answer, edits, (bytes) => write(bytes).then(() => deadline.renew()));
    if (isStream) await write(EVENT_END);
  }
}

function isJson(response: Response): boolean {
  return /^application\/json/i.test(response.headers.get("content-type") ?? "");
}
