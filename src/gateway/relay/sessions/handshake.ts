// A client's `initialize` or `server/discover`: the upstream's own answer where the eras meet, else one made from it.
import { respondWith } from "../answer/framing.ts";
import { carriedClientCapabilities, discoverResult, initializeResult } from "../bridge.ts";
import { invalidRequest } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { ClientRequest } from "../forward.ts";
import type { Json } from "../json.ts";
import { edited } from "../json-edit.ts";
import { CODE, resultMessage } from "../protocol.ts";
import { describeUpstream, discoverInstead, sessionIdOf, sessionlessLink, traitsOf } from "../upstream/links.ts";
import { Reply } from "../upstream/reply.ts";
import type { Place } from "./place.ts";
import { type ClientSession, sealSession } from "./sealed.ts";

/** The profile travels in the session id, which is a header. */
const MAX_PROFILE_LENGTH = 4096;

export function answered(exchange: Exchange, message: string, outcome = "ok", status = 200): Response {
  exchange.close(outcome);
  return respondWith(exchange.responseHeaders, message, status);
}

export async function answerDiscover(exchange: Exchange, request: ClientRequest): Promise<Response> {
  return answered(exchange, resultMessage(request.id, discoverResult(await describeUpstream(exchange))));
}

export async function answerInitialize(exchange: Exchange, place: Place, request: ClientRequest): Promise<Response> {
  const { id, params } = request;
  exchange.client = { capabilities: carriedClientCapabilities(params?.get("capabilities")), info: briefInfo(params) };
  const bridge = async (result: string): Promise<Response> => {
    const { client } = exchange;
    if (JSON.stringify(client).length > MAX_PROFILE_LENGTH) {
      throw invalidRequest("The client's capabilities exceed the limit of 4,096 characters.", CODE.invalidParams);
    }
    await issue(exchange, { kind: "bridged", nonce: crypto.randomUUID(), client });
    return answered(exchange, resultMessage(id, result));
  };
  const requested = params?.get("protocolVersion")?.string;
  if (place.link || traitsOf(exchange).legacy === "none") {
    return bridge(initializeResult(await describeUpstream(exchange), requested));
  }

  const reply = await Reply.to(exchange, sessionlessLink(null), id, { body: request.root.raw });
  const early = reply.ok ? await reply.response() : undefined;
  const result = early?.optional("result");
  const modern = result || reply.isInconclusive ? undefined : await discoverInstead(exchange);
  if (modern && traitsOf(exchange).legacy === "none") return bridge(initializeResult(modern, requested));

  const response = early ?? (await reply.response());
  const session = result && sessionIdOf(reply);
  if (result) traitsOf(exchange).legacy = session ? "stateful" : "stateless";
  if (session) {
    const version = result.get("protocolVersion")?.string?.slice(0, 10) ?? null;
    await issue(exchange, { kind: "direct", session, version, app: exchange.caller.app, account: exchange.account });
  }
  return answered(exchange, edited(response, { id }), result ? "ok" : "error", reply.status === 400 ? 400 : 200);
}

async function issue(exchange: Exchange, session: ClientSession): Promise<void> {
  exchange.responseHeaders["mcp-session-id"] = await sealSession(exchange, session);
}

/** Icons can be whole images. */
function briefInfo(params: Json | undefined): string | undefined {
  const info = params?.get("clientInfo");
  return info?.isObject ? edited(info, { icons: undefined }) : undefined;
}
