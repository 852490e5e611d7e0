// Sends on a message that the policy has allowed.
import { Responder } from "./answer/respond.ts";
import type { Call } from "./answer/translate.ts";
import { modernEnvelope, modernResultDefaults, NO_ENVELOPE } from "./bridge.ts";
import { notCarried } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import { edited } from "./json.ts";
import { needsDirectLink } from "./methods.ts";
import { ownId } from "./protocol.ts";
import type { Message } from "./request/message.ts";
import { encodeHeaderValue, mirroredName } from "./request/mirrored-headers.ts";
import { Reply } from "./upstream/reply.ts";
import type { Route } from "./upstream/route.ts";
import { type Link, sendAside } from "./upstream/send.ts";

export type ClientRequest = Message & { id: string; method: string };

export interface Forwarding extends Pick<Call, "review" | "mustReview"> {
  /** For a modern upstream. */
  headers?: Record<string, string>;
}

const NO_DEFAULTS: Record<string, string> = {};

export function forwardRequest(
  exchange: Exchange,
  route: Route,
  request: ClientRequest,
  { headers, review, mustReview }: Forwarding,
  watchesClient: boolean,
): Promise<Response> {
  const call: Call = { callerId: request.id, sentId: request.id, defaults: NO_DEFAULTS, review, mustReview };
  let sentOn: Link | undefined;
  exchange.onClose((outcome) => sentOn && cancelIfAbandoned(exchange, sentOn, call, outcome));
  const responder = new Responder(exchange, call, request.method === "subscriptions/listen");
  if (watchesClient) responder.watchClient();
  const replying = route.request((link) => {
    if (!link.direct && needsDirectLink(request.method)) {
      throw notCarried(request.method, exchange.era === "modern" ? 404 : 200);
    }
    Object.assign(call, { sentId: request.id, defaults: NO_DEFAULTS });
    const body = link.direct ? request.root.raw : bridged(exchange, link, request, call);
    sentOn = request.method === "initialize" ? undefined : link;
    return Reply.to(exchange, link, call.sentId, { body, headers: headersFor(link, request, headers) });
  });
  return responder.respond(replying);
}

export function headersFor(
  link: Link,
  message: Message,
  extra?: Record<string, string>,
): Record<string, string> | undefined {
  if (link.era === "legacy" || message.method === undefined) return undefined;
  const headers: Record<string, string> = { ...extra, "mcp-method": encodeHeaderValue(message.method) };
  const name = mirroredName(message);
  if (name !== undefined) headers["mcp-name"] = encodeHeaderValue(name);
  return headers;
}

/** The request in the link's era. In a session that others share, its id and progress token become unique. */
function bridged(exchange: Exchange, link: Link, { root, params, meta, method }: ClientRequest, call: Call): string {
  const token = meta?.get("progressToken")?.raw;
  call.sentId = link.session ? ownId(exchange.requestId) : call.callerId;
  if (token !== undefined) call.progress = { caller: token, sent: link.session ? call.sentId : token };
  call.defaults = exchange.era === "modern" ? modernResultDefaults(method) : NO_DEFAULTS;

  const envelope = link.era === "modern" ? modernEnvelope(exchange.client) : NO_ENVELOPE;
  const _meta = edited(meta, { ...envelope, progressToken: call.progress?.sent });
  return edited(root, { id: call.sentId, params: edited(params, { _meta: _meta === "{}" ? undefined : _meta }) });
}

/** Closing the connection cancels a modern request; a legacy upstream has to be told. */
function cancelIfAbandoned(exchange: Exchange, link: Link, call: Call, outcome: string | number): void {
  if (link.era !== "legacy" || (outcome !== "cancelled" && outcome !== "upstream_timeout")) return;
  const params = `{"requestId":${call.sentId},"reason":"${outcome}"}`;
  sendAside(exchange, link, { body: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":${params}}` });
}
