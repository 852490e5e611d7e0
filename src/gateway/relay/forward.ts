// Sends on a message that the policy has allowed.
import { Responder } from "./answer/respond.ts";
import type { Call } from "./answer/translate.ts";
import { modernEnvelope, modernResultDefaults, NO_ENVELOPE } from "./bridge.ts";
import { notCarried } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import { editedPieces, lengthOf, type Pieces } from "./json-edit.ts";
import { SMALL_MESSAGE_BYTES } from "./limits.ts";
import { needsDirectLink } from "./methods.ts";
import { ownId } from "./protocol.ts";
import type { Message } from "./request/message.ts";
import { encodeHeaderValue, mirroredName } from "./request/mirrored-headers.ts";
import { Reply } from "./upstream/reply.ts";
import type { Route } from "./upstream/route.ts";
import { type Link, sendAside } from "./upstream/send.ts";

export type ClientRequest = Message & { id: string; method: string };

export interface Forwarding extends Pick<Call, "review" | "mustReview"> {
  /** Asked for only where the upstream is modern. */
  headers?: () => Record<string, string>;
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
    call.sentId = request.id;
    call.defaults = NO_DEFAULTS;
    const body = link.direct ? request.root.raw : bodyOf(bridged(exchange, link, request, call));
    sentOn = request.method === "initialize" ? undefined : link;
    return Reply.to(exchange, link, call.sentId, { body, headers: headersFor(link, request, headers) });
  });
  return responder.respond(replying);
}

export function headersFor(
  link: Link,
  message: Message,
  extra?: Forwarding["headers"],
): Record<string, string> | undefined {
  if (link.era === "legacy" || message.method === undefined) return undefined;
  const headers = extra?.() ?? {};
  headers["mcp-method"] = encodeHeaderValue(message.method);
  const name = mirroredName(message);
  if (name !== undefined) headers["mcp-name"] = encodeHeaderValue(name);
  return headers;
}

/** The request in the link's era. In a session that others share, its id and progress token become unique. */
function bridged(exchange: Exchange, link: Link, { root, params, meta, method }: ClientRequest, call: Call): Pieces {
  const token = meta?.get("progressToken")?.raw;
  call.sentId = link.session ? ownId(exchange.requestId) : call.callerId;
  if (token !== undefined) call.progress = { caller: token, sent: link.session ? call.sentId : token };
  call.defaults = exchange.era === "modern" ? modernResultDefaults(method) : NO_DEFAULTS;

  const envelope = link.era === "modern" ? modernEnvelope(exchange.client) : NO_ENVELOPE;
  const _meta = editedPieces(meta, call.progress ? { ...envelope, progressToken: call.progress.sent } : envelope);
  const sentParams = editedPieces(params, { _meta: _meta[0] === "{}" ? undefined : _meta });
  return editedPieces(root, { id: call.sentId, params: sentParams });
}

/** A large body is held once more, as bytes, and not as a second text too. */
function bodyOf(pieces: Pieces): string | Blob {
  return lengthOf(pieces) > SMALL_MESSAGE_BYTES ? new Blob(pieces) : pieces.join("");
}

/** Closing the connection cancels a modern request; a legacy upstream has to be told. */
function cancelIfAbandoned(exchange: Exchange, link: Link, call: Call, outcome: string | number): void {
  if (link.era !== "legacy" || (outcome !== "cancelled" && outcome !== "upstream_timeout")) return;
  const params = `{"requestId":${call.sentId},"reason":"${outcome}"}`;
  sendAside(exchange, link, { body: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":${params}}` });
}
