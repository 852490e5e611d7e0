import { upstreamRejected } from "../../credentials/headers.ts";
import { USER_AGENT } from "../../outbound.ts";
import { userObject } from "../../tenants/user-stub.ts";
import { failure, refusal } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Era } from "../protocol.ts";
import { SSE_SETTINGS_HEADER, type SseSettings } from "../sessions/sse-settings.ts";
import { Answer } from "./answer.ts";

/** How messages reach the upstream. */
export interface Link {
  era: Era;
  version: string | null;
  /** The upstream's session id. */
  session?: string;
  /** The account that a client's session was opened for. */
  account?: string;
  /** Client and upstream are of one era, and alone in the session: each sees all that the other says. */
  direct: boolean;
  /** The relay picked this link itself, so it may pick another. */
  chosen: boolean;
}

export interface Outgoing {
  method?: "GET" | "DELETE";
  body?: string | Blob;
  headers?: Record<string, string>;
}

const MAX_REDIRECTS = 3;

/** One HTTP request to the upstream. Its headers are built here: none of the caller's is copied unasked. */
export function send(exchange: Exchange, link: Link, outgoing: Outgoing): Promise<Answer> {
  const { deadline } = exchange;
  // A call that was cancelled while it was being judged never leaves.
  if (deadline.ended) return Promise.reject(deadline.ended);
  return deadline.wait(dispatch(exchange, link, outgoing)).then((response) => {
    const answer = new Answer(response, deadline);
    return answer.status === 401 ? withRenewedCredentials(exchange, link, outgoing, response) : answer;
  });
}

/** Sends a message whose answer nobody waits for, even after the exchange has ended. */
export function sendAside(exchange: Exchange, link: Link, outgoing: Outgoing): void {
  const sent = dispatch(exchange, link, outgoing).then((response) => response.body?.cancel());
  exchange.gateway.ctx.waitUntil(sent.catch(() => {}));
}

/** A 401 means that nothing ran, so the request is safe to repeat once. */
async function withRenewedCredentials(
  exchange: Exchange,
  link: Link,
  outgoing: Outgoing,
  rejected: Response,
): Promise<Answer> {
  const { gateway, tenant, caller, name, credentials, account } = exchange;
  await rejected.body?.cancel();
  const verdict = await upstreamRejected(gateway, tenant, caller, name, credentials);
  if (verdict !== "retry") throw refusal(verdict);
  await exchange.loadCredentials();
  // The user has connected another account since, which must not act in this one's session.
  if (link.session && exchange.account !== account) throw refusal({ allow: false, reason: "upstream_unauthorized" });
  const response = await exchange.deadline.wait(dispatch(exchange, link, outgoing));
  if (response.status !== 401) return new Answer(response, exchange.deadline);
  await response.body?.cancel();
  throw refusal({ allow: false, reason: "upstream_unauthorized" });
}

function dispatch(exchange: Exchange, link: Link, { method, body, headers: extra }: Outgoing): Promise<Response> {
  const { upstream, gateway, tenant, caller } = exchange;
  const headers: Record<string, string> = { ...exchange.trace, ...extra, ...exchange.credentials };
  headers.accept = method === "GET" ? "text/event-stream" : "application/json, text/event-stream";
  headers["user-agent"] ??= USER_AGENT;
  if (body !== undefined) headers["content-type"] = "application/json";
  if (link.version) headers["mcp-protocol-version"] = link.version;
  if (link.session) headers["mcp-session-id"] = link.session;
  const init: RequestInit = { method: method ?? "POST", headers, body, redirect: "manual" };
  if (upstream.transport !== "sse") return fetchWithinOrigin(upstream.url, init);

  const { idleSeconds, timeoutSeconds } = upstream;
  const settings: SseSettings = { tenant: tenant.objectId, idleSeconds, timeoutSeconds };
  headers[SSE_SETTINGS_HEADER] = JSON.stringify(settings);
  return userObject(gateway.env, tenant, caller.user).fetch(upstream.url, init);
}

/** Follows the redirects that keep a request as it is, such as /mcp to /mcp/. Credentials never leave the origin. */
export function fetchWithinOrigin(url: string, init: RequestInit, hop = 0): Promise<Response> {
  return fetch(url, init).then((response) => {
    const { status } = response;
    return status === 307 || status === 308 ? follow(response, url, init, hop) : response;
  });
}

async function follow(redirect: Response, from: string, init: RequestInit, hop: number): Promise<Response> {
  await redirect.body?.cancel();
  const target = URL.parse(redirect.headers.get("location") ?? "", from);
  if (target?.origin === new URL(from).origin && hop < MAX_REDIRECTS)
    return fetchWithinOrigin(target.href, init, hop + 1);
  const message = "The upstream redirects to another origin, or in a circle. Put its final URL in the policy.";
  throw failure("upstream_http_error", message, { status: redirect.status });
}
