// The relay's entry: /mcp/{tenant}/{upstream}. Every tool call comes through here, so it uses no router.
import { storedIfStopping } from "../audit/running.ts";
import { authenticate } from "../auth/caller.ts";
import { challenge } from "../auth/resource-metadata.ts";
import type { Gateway } from "../context.ts";
import { isDraining } from "../drain.ts";
import { after, type Eventually } from "../eventually.ts";
import { cachedTenant, loadTenant } from "../tenants/state.ts";
import { respondWith } from "./answer/framing.ts";
import { asRelayError, RelayError, stopping } from "./errors.ts";
import { Exchange, REQUEST_ID_HEADER } from "./exchange.ts";
import { servePost } from "./post.ts";
import { CODE, errorMessage } from "./protocol.ts";
import { readBody, textOf } from "./request/body.ts";
import { answerPreflight, checkOrigin } from "./request/cors.ts";
import { parseMessage } from "./request/message.ts";
import { methodNotAllowed, serveSessionRequest } from "./sessions/session-requests.ts";

const PATH = /^[^/]+\/\/[^/]+\/mcp\/([\w-]{1,40})\/([\w.-]{1,100})\/?(?:\?|$)/;
const TRACE_HEADERS = ["traceparent", "tracestate", "baggage"];
const BAGGAGE_ALONE = ["baggage"];

export async function relay(request: Request, gateway: Gateway): Promise<Response> {
  const responseHeaders: Record<string, string> = { [REQUEST_ID_HEADER]: crypto.randomUUID() };
  let exchange: Exchange | undefined;
  let id: string | undefined;
  try {
    const admitted = await admit(request, gateway, responseHeaders);
    if (!admitted) return respondWith(responseHeaders, null, 204);
    exchange = admitted;
    if (isDraining()) throw stopping();
    const { method, headers } = request;
    exchange.disconnectOn(request.signal);
    exchange.trace = traceContext(headers);
    if (method === "GET" || method === "DELETE") return await serveSessionRequest(exchange, method, headers);
    if (method !== "POST") throw methodNotAllowed(responseHeaders);

    const message = parseMessage(textOf(await readBody(exchange, request)));
    id = message.method === undefined ? undefined : message.id;
    // The client chooses how long an upload takes, and could hold it back until after a revocation or a new policy.
    if (cachedTenant(gateway, exchange.tenant.id) !== exchange.tenant || Date.now() >= exchange.caller.expiresAt) {
      exchange.tenant = (await admit(request, gateway, responseHeaders))?.tenant ?? exchange.tenant;
    }
    // The time that the upload took was not the upstream's.
    exchange.deadline.renew();
    return await servePost(exchange, message, headers);
  } catch (thrown) {
    const { status, error, reason, denial } = asRelayError(thrown);
    exchange?.close(reason);
    // Without an id to answer, only the HTTP status can tell a client that its message failed.
    const failedStatus = status === 200 && id === undefined ? (denial ? 403 : 502) : status;
    return respondWith(responseHeaders, errorMessage(id, error), failedStatus);
  } finally {
    const storing = storedIfStopping(gateway);
    if (storing) await storing;
  }
}

/** Checks the origin and the token. Undefined for a CORS preflight, whose answer is its headers. */
function admit(
  request: Request,
  gateway: Gateway,
  responseHeaders: Record<string, string>,
): Eventually<Exchange | undefined> {
  const path = PATH.exec(request.url);
  const tenantId = path?.[1];
  const upstream = path?.[2];
  if (!tenantId || !upstream) {
    throw new RelayError(404, CODE.invalidRequest, "not_found", "The relay is at /mcp/{tenant}/{upstream}.");
  }
  return after(cachedTenant(gateway, tenantId) ?? loadTenant(gateway, tenantId), (tenant) => {
    checkOrigin(request, gateway, tenant, responseHeaders);
    if (request.method === "OPTIONS") return void answerPreflight(request, responseHeaders);
    return after(tenant && authenticate(gateway, tenant, request, upstream), (caller) => {
      if (tenant && caller) return new Exchange(gateway, tenant, caller, upstream, responseHeaders);
      responseHeaders["www-authenticate"] = challenge(gateway, tenant, upstream);
      const message = "The bearer token is missing, expired or not for this tenant.";
      throw new RelayError(401, CODE.refused, "unauthorized", message);
    });
  });
}

/** W3C Trace Context and Baggage. */
function traceContext(headers: Headers): Record<string, string> | undefined {
  let trace: Record<string, string> | undefined;
  for (const name of headers.has("traceparent") ? TRACE_HEADERS : BAGGAGE_ALONE) {
    const value = headers.get(name);
    if (value !== null) trace = { ...trace, [name]: value };
  }
  return trace;
}
