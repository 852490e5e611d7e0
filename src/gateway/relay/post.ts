// One POSTed message: decide, record, forward.
import type { Decision } from "../../policy/decide.ts";
import type { RunningEvent } from "../audit/running.ts";
import type { Eventually } from "../eventually.ts";
import { overRequestCap } from "../rules/request-cap.ts";
import { EVENT_STREAM, respondWith } from "./answer/framing.ts";
import { reviewFor } from "./answer/reviews.ts";
import { asRelayError, httpError, notCarried, refusal, sessionNotFound } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import { type ClientRequest, type Forwarding, forwardRequest, headersFor } from "./forward.ts";
import { judgeMessage, type Named } from "./methods.ts";
import { CODE, META, resultMessage } from "./protocol.ts";
import { checkedId, checkUnambiguous, type Message } from "./request/message.ts";
import { checkedEra } from "./request/mirrored-headers.ts";
import { cancelCall, watchForCancellation } from "./sessions/cancellation.ts";
import { answerDiscover, answered, answerInitialize } from "./sessions/handshake.ts";
import { keepWhileAllowed } from "./sessions/long-lived.ts";
import { findPlace, type Place } from "./sessions/place.ts";
import { clearToolCall } from "./tool-call.ts";
import { chooseLink } from "./upstream/links.ts";
import { Reply } from "./upstream/reply.ts";
import { Route } from "./upstream/route.ts";

interface Posted {
  exchange: Exchange;
  message: Message;
  headers: Headers;
  version: string | null;
  named: Named | undefined;
  /** Records that the message is allowed. Nothing of it may leave before this. */
  allow(decision?: Decision): void;
  /** Set by `allow`. */
  event: RunningEvent | undefined;
}

const ALLOWED: Decision = { allow: true };
/** Clients send these unasked. The relay has shaken hands itself, and told the upstream of no roots. */
const NEEDLESS_WHEN_BRIDGED = new Set<string | undefined>([
  "notifications/initialized",
  "notifications/roots/list_changed",
]);

/** Whatever happens, a request gets one line in the log: that it was allowed, or why it was not. */
export async function servePost(exchange: Exchange, message: Message, headers: Headers): Promise<Response> {
  const version = headers.get("mcp-protocol-version");
  const method = message.method ?? "reply";
  const allow = (decision: Decision = ALLOWED): void => {
    posted.event = exchange.recordPermit(method, posted.named, decision);
  };
  const posted: Posted = { exchange, message, headers, version, named: undefined, allow, event: undefined };
  try {
    checkUnambiguous(message);
    exchange.era = checkedEra(headers, version, message);
    const { decision, named } = judge(exchange, message);
    posted.named = named;
    const denial = overRequestCap(exchange.tenant) ?? (decision.allow ? undefined : decision);
    if (denial) {
      // A modern server must answer a method that it does not serve like this.
      const isUnknown = exchange.era === "modern" && denial.reason.startsWith("method_");
      throw isUnknown ? refusal(denial, 404, CODE.methodNotFound) : refusal(denial);
    }
    return await (message.id !== undefined && message.method !== undefined
      ? serveRequest(posted)
      : serveOneWay(posted));
  } catch (thrown) {
    const error = asRelayError(thrown);
    const denial = error.denial ?? {
      allow: false,
      reason: reasonNotSent(posted, error.error.code),
      detail: error.reason,
    };
    if (!posted.event) exchange.recordDenial(method, posted.named, denial);
    throw error;
  }
}

function judge(exchange: Exchange, message: Message): ReturnType<typeof judgeMessage> {
  return judgeMessage(exchange.policy, exchange.caller, exchange.name, exchange.era, message);
}

function reasonNotSent({ named }: Posted, code: number): "listing_failed" | "not_relayed" {
  return named?.tool !== undefined && code === CODE.upstreamFailed ? "listing_failed" : "not_relayed";
}

function placeOf({ exchange, message, headers, version }: Posted): Eventually<Place> {
  const { meta, method } = message;
  if (exchange.era === "modern") {
    exchange.client = { capabilities: meta?.get(META.capabilities)?.raw, info: meta?.get(META.clientInfo)?.raw };
  }
  const hasSession = exchange.era === "legacy" && method !== "initialize";
  return findPlace(exchange, hasSession ? headers.get("mcp-session-id") : null, version);
}

async function serveRequest(posted: Posted): Promise<Response> {
  const { exchange, headers, version, named } = posted;
  const request = posted.message as ClientRequest;
  const startedAt = Date.now();
  const place = await placeOf(posted);
  if (request.method === "tasks/list" && !place.link) checkTasksApart(exchange);
  if (exchange.upstream.auth || place.link?.account) await exchange.loadCredentials(place.link);
  if (named?.tool === undefined) posted.allow();
  if (request.method === "initialize") return answerInitialize(exchange, place, request);

  const route = new Route(exchange, place.link ?? (await chooseLink(exchange, version)));
  // Until the upstream's era is known, even a bridged client's link looks direct.
  if (!route.link.direct || place.nonce) {
    if (request.method === "server/discover") return answerDiscover(exchange, request);
    if (request.method === "ping") return answered(exchange, resultMessage(request.id, "{}"));
  }
  let forwarding: Forwarding;
  if (named?.tool === undefined) {
    const review = reviewFor(exchange, route, request, named);
    forwarding = { review, mustReview: review !== undefined };
  } else {
    const clearance = await clearToolCall(exchange, route, request, named.tool, headers);
    posted.allow(clearance.decision);
    forwarding = clearance;
  }
  if (!route.link.direct && exchange.era === "legacy") {
    watchForCancellation(exchange, place, headers, request.id, startedAt);
  }

  const watchesClient = exchange.era === "modern" && headers.get("accept")?.includes(EVENT_STREAM) === true;
  const response = await forwardRequest(exchange, route, request, forwarding, watchesClient);
  if (request.method === "subscriptions/listen") {
    posted.event?.finish(response.status);
    keepWhileAllowed(exchange, () => judge(exchange, request).decision);
  }
  return response;
}

/** With no session and a credential that all users share, the upstream would list everyone's tasks. */
function checkTasksApart({ upstream, caller }: Exchange): void {
  const type = upstream.auth?.type;
  if (caller.actor === "app" || (type !== "oauth" && type !== "identity")) {
    throw refusal({ allow: false, reason: "tasks_shared" });
  }
}

/** A notification, or a client's reply to the upstream. Only a direct link has anyone to hear it. */
async function serveOneWay(posted: Posted): Promise<Response> {
  const { exchange, message, headers, version } = posted;
  const place = await placeOf(posted);
  await exchange.loadCredentials(place.link);
  posted.allow();
  const link = place.link ?? (place.nonce ? undefined : await chooseLink(exchange, version));
  const cancelled = message.method === "notifications/cancelled" ? message.params?.get("requestId") : undefined;
  if (link?.direct) {
    const send = { body: message.root.raw, headers: headersFor(link, message) };
    const reply = await Reply.to(exchange, link, undefined, send);
    if (link.session && reply.status === 404) throw sessionNotFound();
    if (!reply.ok) throw httpError(reply.status);
  } else if (cancelled) await cancelCall(exchange, place, headers, checkedId(cancelled));
  else if (!NEEDLESS_WHEN_BRIDGED.has(message.method)) throw notCarried(message.method ?? "A reply", 400);
  exchange.close(202);
  return respondWith(exchange.responseHeaders, null, 202);
}
