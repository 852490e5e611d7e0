// A legacy session's GET, which listens, and DELETE, which ends it.
import { type Decision, decideUpstream } from "../../../policy/decide.ts";
import { overRequestCap } from "../../rules/request-cap.ts";
import { respondWith } from "../answer/framing.ts";
import { Responder } from "../answer/respond.ts";
import { RelayError, refusal, sessionNotFound } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { CODE, LEGACY_VERSIONS } from "../protocol.ts";
import { sessionlessLink, traitsOf } from "../upstream/links.ts";
import { Reply } from "../upstream/reply.ts";
import type { Link } from "../upstream/send.ts";
import { keepWhileAllowed } from "./long-lived.ts";
import { findPlace } from "./place.ts";

export function methodNotAllowed(responseHeaders: Record<string, string>): RelayError {
  responseHeaders.allow = "POST";
  return new RelayError(405, CODE.invalidRequest, "method_not_allowed", "Only POST is served to this caller here.");
}

export async function serveSessionRequest(
  exchange: Exchange,
  method: "GET" | "DELETE",
  headers: Headers,
): Promise<Response> {
  const link = await admittedLink(exchange, method, headers).catch((thrown) => {
    if (thrown instanceof RelayError && thrown.denial) exchange.recordDenial(method, undefined, thrown.denial);
    throw thrown;
  });
  const recorded = exchange.recordPermit(method, undefined, { allow: true });
  const lastEventId = headers.get("last-event-id");
  const resumption = lastEventId === null || !link.session ? undefined : { "last-event-id": lastEventId };
  const reply = await Reply.to(exchange, link, undefined, { method, headers: resumption });
  if (link.session && reply.status === 404) throw sessionNotFound();
  if (reply.ok && method === "GET" && reply.answer.events) {
    recorded.finish(reply.status);
    keepWhileAllowed(exchange, () => judge(exchange));
    return new Responder(exchange, undefined, true).respond(reply);
  }
  if (reply.status === 405 || !link.session || (reply.ok && method === "GET")) {
    throw methodNotAllowed(exchange.responseHeaders);
  }
  exchange.close(reply.status);
  return respondWith(exchange.responseHeaders, null, reply.status < 500 ? reply.status : 502);
}

function judge({ policy, caller, name }: Exchange): Decision {
  return decideUpstream(policy, caller, name);
}

async function admittedLink(exchange: Exchange, method: "GET" | "DELETE", headers: Headers): Promise<Link> {
  const decision = overRequestCap(exchange.tenant) ?? judge(exchange);
  // With a 200, a client would take the refusal for a stream.
  if (!decision.allow) throw refusal(decision, 403);
  const version = headers.get("mcp-protocol-version");
  const place = await findPlace(exchange, headers.get("mcp-session-id"), version);
  const isLegacy = version === null || LEGACY_VERSIONS.includes(version);
  const mayBeStateless = method === "GET" && !place.nonce && (traitsOf(exchange).legacy ?? "stateless") === "stateless";
  const link = place.link ?? (mayBeStateless ? sessionlessLink(version) : undefined);
  if (!isLegacy || !link?.direct) throw methodNotAllowed(exchange.responseHeaders);

  await exchange.loadCredentials(place.link);
  return link;
}
