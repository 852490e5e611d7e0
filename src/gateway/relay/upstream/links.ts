// Finds out which era an upstream speaks (MCP 2026-07-28, "Versioning and Compatibility"), and picks the link to it.
import type { UpstreamPolicy } from "../../../policy/schema.ts";
import { after, type Eventually } from "../../eventually.ts";
import { Cache } from "../../memory/caches.ts";
import { userObject } from "../../tenants/user-stub.ts";
import { type Description, descriptionOf, initializeParams, modernEnvelope } from "../bridge.ts";
import { asRelayError, failure, hasReason, invalidAnswer, RelayError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Json } from "../json.ts";
import { edited } from "../json-edit.ts";
import { CODE, MODERN_VERSION, ownId } from "../protocol.ts";
import type { Handshake } from "../sessions/sessions.ts";
import { errorCode, Reply } from "./reply.ts";
import { type Link, send, sendAside } from "./send.ts";

/** What is known of an upstream. It holds until a request is turned away, or the policy changes. */
interface Traits {
  modern?: boolean;
  /** How it answers `initialize`: not at all, with a session, or with none. */
  legacy?: "none" | "stateful" | "stateless";
  /** The version that it agreed to without a session. */
  version?: string;
}

const traitsByUpstream = new WeakMap<UpstreamPolicy, Traits>();
const sharedSessions = new Cache<Link>("sharedSessions", {
  sizeCalculation: (link, key) => 150 + key.length + (link.session?.length ?? 0),
});

/** The link of an `initialize`, and of a legacy client that has no session. */
export function sessionlessLink(version: string | null): Link {
  return { era: "legacy", version, direct: true, chosen: true };
}

function modernLink(exchange: Exchange): Link {
  return { era: "modern", version: MODERN_VERSION, direct: exchange.era === "modern", chosen: true };
}

export function traitsOf({ upstream }: Exchange): Traits {
  let traits = traitsByUpstream.get(upstream);
  if (!traits) {
    traits = upstream.transport === "sse" ? { modern: false, legacy: "stateful" } : {};
    traitsByUpstream.set(upstream, traits);
  }
  return traits;
}

/** The link for a client that brings no upstream session. An upstream of both eras is met in the client's. */
export function chooseLink(exchange: Exchange, version: string | null): Eventually<Link> {
  const traits = traitsOf(exchange);
  if (exchange.era === "modern") {
    return after(speaksModern(exchange), (isModern) => (isModern ? modernLink(exchange) : sharedLink(exchange)));
  }
  if (traits.legacy === "none") return modernLink(exchange);
  return traits.legacy === "stateful" ? sharedLink(exchange) : sessionlessLink(version);
}

function speaksModern(exchange: Exchange): Eventually<boolean> {
  return traitsOf(exchange).modern ?? discover(exchange).then((description) => description !== undefined);
}

function sharedLink(exchange: Exchange): Eventually<Link> {
  const { version } = traitsOf(exchange);
  if (version) return { era: "legacy", version, direct: false, chosen: true };
  return sharedSessions.get(sessionKey(exchange)) ?? detect(exchange);
}

function sessionKey({ account = "", scope }: Exchange): string {
  return `${account} ${scope}`;
}

/** After a request on `link` was turned away: a link that differs in era or session, if the upstream now calls for one. */
export async function relink(exchange: Exchange, link: Link): Promise<Link | undefined> {
  if (link.session && !(await hasLostSession(exchange, link))) return undefined;
  traitsByUpstream.delete(exchange.upstream);
  const isModern = exchange.era === "modern" && (await speaksModern(exchange));
  const found = isModern ? modernLink(exchange) : await detect(exchange, link.session);
  return found.era !== link.era || found.session !== link.session ? found : undefined;
}

/** Servers answer a session that they have lost with a 4xx status, and some a call that failed. A ping tells which. */
export async function hasLostSession(exchange: Exchange, link: Link): Promise<boolean> {
  try {
    const ping = await ask(exchange, link, "ping", "{}");
    return ping.wasTurnedAway && errorCode(ping.rejection) !== CODE.methodNotFound;
  } catch (thrown) {
    if (hasReason(thrown, "upstream_unauthorized")) return true;
    throw thrown;
  }
}

/** What a client's handshake is answered from, when it cannot be the upstream's own. */
export async function describeUpstream(exchange: Exchange): Promise<Description> {
  const prefersModern = traitsOf(exchange).legacy === "none";
  const description = prefersModern ? await discover(exchange) : undefined;
  if (description) return description;
  const handshake = await sharedHandshake(exchange);
  if (!(handshake instanceof RelayError)) return handshake.description;
  return (await discoverInstead(exchange)) ?? Promise.reject(handshake);
}

/** For an upstream that has refused `initialize`. */
export async function discoverInstead(exchange: Exchange): Promise<Description | undefined> {
  const description = exchange.upstream.transport === "sse" ? undefined : await discover(exchange);
  const traits = traitsOf(exchange);
  if (description && traits.legacy !== "none" && (await refusesEveryHandshake(exchange))) traits.legacy = "none";
  return description;
}

/** What is learnt holds for all users, so it must not come of one client's parameters or of a passing fault. */
async function refusesEveryHandshake(exchange: Exchange): Promise<boolean> {
  const link = sessionlessLink(null);
  const reply = await ask(exchange, link, "initialize", initializeParams({}));
  if (!reply.ok) return !reply.isInconclusive;
  const result = (await reply.response().catch(unlessUnanswered))?.optional("result");
  const session = sessionIdOf(reply);
  if (session) sendAside(exchange, { ...link, session }, { method: "DELETE" });
  return !result;
}

/** Sends a request of the relay's own. */
export function ask(exchange: Exchange, link: Link, method: string, params: string): Promise<Reply> {
  const id = ownId();
  const body = `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}`;
  return Reply.to(exchange, link, id, { body, headers: link.era === "modern" ? { "mcp-method": method } : undefined });
}

async function detect(exchange: Exchange, lostSession?: string): Promise<Link> {
  sharedSessions.delete(sessionKey(exchange));
  const handshake = await sharedHandshake(exchange, lostSession);
  if (handshake instanceof RelayError) {
    if (await discoverInstead(exchange)) return modernLink(exchange);
    throw handshake;
  }
  const { session, version } = handshake;
  const link: Link = { era: "legacy", version, session, direct: false, chosen: true };
  Object.assign(traitsOf(exchange), {
    legacy: session ? "stateful" : "stateless",
    version: session ? undefined : version,
  });
  if (session) sharedSessions.set(sessionKey(exchange), link);
  return link;
}

async function discover(exchange: Exchange): Promise<Description | undefined> {
  const params = `{"_meta":${edited(undefined, modernEnvelope(exchange.client))}}`;
  const reply = await ask(exchange, modernLink(exchange), "server/discover", params);
  const response = reply.ok ? await reply.response().catch(unlessUnanswered) : undefined;
  const result = response?.get("result");
  const offersOurVersion = result?.get("supportedVersions")?.items.some((item) => item.string === MODERN_VERSION);
  const isModern = offersOurVersion || (reply.hasModernError && errorCode(reply.rejection) !== CODE.unsupportedVersion);
  const mayHaveBroken = reply.ok && !response && reply.answer.events !== undefined;
  if (!reply.isInconclusive && !mayHaveBroken) traitsOf(exchange).modern = isModern;
  if (!isModern) return undefined;
  return result ? descriptionOf(result, "modern") : { capabilities: "{}" };
}

/** Some servers meet a method that they do not know with an empty body, or a stream that just ends. */
function unlessUnanswered(thrown: unknown): undefined {
  if (!hasReason(thrown, "upstream_invalid_answer") && !hasReason(thrown, "upstream_unreachable")) throw thrown;
  return undefined;
}

/** The user's one session, opened if need be. Returns the error where the upstream answered, but declined. */
async function sharedHandshake(exchange: Exchange, lostSession?: string): Promise<Handshake | RelayError> {
  const { gateway, tenant, caller, name, upstream, account } = exchange;
  let failed: RelayError | undefined;
  const open = (): Promise<Handshake | undefined> =>
    initialize(exchange).catch((thrown) => {
      failed = asRelayError(thrown);
      return undefined;
    });
  const sessions = userObject(gateway.env, tenant, caller.user).sessions;
  const key = account ? `${name} ${upstream.url} ${account}` : `${name} ${upstream.url}`;
  const handshake = await sessions.share(key, lostSession, upstream.timeoutSeconds, open);
  if (handshake) return handshake;
  if (failed?.reason === "upstream_http_error" || failed?.reason === "upstream_invalid_answer") return failed;
  throw failed ?? failure("upstream_timeout", "The upstream did not open a session in time.");
}

async function initialize(exchange: Exchange): Promise<Handshake> {
  const reply = await ask(exchange, sessionlessLink(null), "initialize", initializeParams(exchange.client));
  const result = resultOf(await reply.response(), "initialize");
  const version = result.get("protocolVersion")?.string;
  if (!version || !/^[\d-]{10}$/.test(version)) throw invalidAnswer("its handshake names no protocol version");
  const session = sessionIdOf(reply);
  const link: Link = { era: "legacy", version, session, direct: false, chosen: false };
  (await send(exchange, link, { body: '{"jsonrpc":"2.0","method":"notifications/initialized"}' })).cancel();
  return { session, version, description: descriptionOf(result, "legacy") };
}

export function sessionIdOf(reply: Reply): string | undefined {
  const session = reply.answer.response.headers.get("mcp-session-id") || undefined;
  if (session && session.length > 2048) throw invalidAnswer("its session id is longer than 2,048 characters");
  return session;
}

/** The result of a request of the relay's own. */
export function resultOf(response: Json, method: string): Json {
  const result = response.get("result");
  if (!result?.isObject) throw invalidAnswer(`it answered ${method} with error ${errorCode(response)}`);
  return result;
}
