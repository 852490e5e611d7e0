import type { Denial } from "../../policy/decide.ts";
import type { Gateway } from "../context.ts";
import { logFailure } from "../log.ts";
import { Cache } from "../memory/caches.ts";
import { OUTBOUND_DEADLINE_MS } from "../outbound.ts";
import { readSecret } from "../tenants/secrets.ts";
import { MAX_AGE_MS, REFRESH_AFTER_MS } from "../tenants/state.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { withDeadline } from "../waiting.ts";
import { bearer, type Credential, secretMissing } from "./credential.ts";
import type { TokenAnswer, TokenQuery } from "./grants.ts";
import { connectUrl, findOAuthUpstream, grantSlot, grantsOf } from "./slots.ts";

/** A question may wait for one request to the authorization server and then make its own. */
const ANSWER_WITHIN_MS = 2 * OUTBOUND_DEADLINE_MS + 5_000;

/** Whose OAuth access token, for which upstream. `owner` is a user, or `TENANT_ITSELF`. */
export interface TokenHolder {
  tenant: Tenant;
  owner: string;
  upstream: string;
}

interface Entry {
  token?: CachedToken;
  /** When this isolate last changed the grant. An answer to an earlier question must not be cached. */
  changedAt: number;
}

interface CachedToken {
  credential: Credential;
  /** Of the tenant. Any change, of a policy or a secret, voids the token. */
  revision: number;
  refreshAt: number;
  validUntil: number;
}

/** Ages like the tenant's state, so a disconnect holds everywhere within the same time. Refusals are not kept. */
const entries = new Cache<Entry>("accessTokens", {
  sizeCalculation: ({ token }, key) => 300 + key.length + (token?.credential.headers.authorization?.length ?? 0),
});

/** From this isolate's cache when it can be, which calls no object. */
export function accessToken(gateway: Gateway, holder: TokenHolder): Credential | Promise<Credential | Denial> {
  const token = entries.get(keyOf(holder))?.token;
  const now = Date.now();
  if (token?.revision !== holder.tenant.revision || now >= token.validUntil) return fetchAccessToken(gateway, holder);
  if (now >= token.refreshAt) {
    token.refreshAt = token.validUntil;
    gateway.ctx.waitUntil(fetchAccessToken(gateway, holder));
  }
  return token.credential;
}

/** Asks the owner's object. `rejected` is a token that the upstream turned down, and is replaced if it can be. */
export async function fetchAccessToken(
  gateway: Gateway,
  holder: TokenHolder,
  rejected?: string,
): Promise<Credential | Denial> {
  const askedAt = Date.now();
  const query = await queryFor(holder);
  if ("allow" in query) return query;
  const answer = await ask(gateway, holder, { ...query, rejected });

  const key = keyOf(holder);
  const { token: cached, changedAt = 0 } = entries.peek(key) ?? {};
  if (answer.status !== "ok") {
    if (cached) entries.set(key, { changedAt });
    return refusal(gateway, holder, answer);
  }
  const credential = bearer(answer.accessToken, answer.account);
  if (askedAt > changedAt) {
    const validUntil = Math.min(askedAt + MAX_AGE_MS, answer.usableUntil);
    const token = { credential, revision: holder.tenant.revision, refreshAt: askedAt + REFRESH_AFTER_MS, validUntil };
    entries.set(key, { token, changedAt });
  }
  return credential;
}

/** Makes a connect or disconnect hold in this isolate at once. */
export function forgetAccessToken(holder: TokenHolder): void {
  entries.set(keyOf(holder), { changedAt: Date.now() });
}

function keyOf({ tenant, owner, upstream }: TokenHolder): string {
  return `${tenant.objectId} ${upstream} ${owner}`;
}

async function queryFor({ tenant, owner, upstream }: TokenHolder): Promise<TokenQuery | Denial> {
  const source = tenant.policy?.upstreams.get(upstream)?.source;
  const name = source?.auth && "secret" in source.auth ? source.auth.secret : undefined;
  const secret = name && (await readSecret(tenant, name));
  if (name && !secret) return secretMissing(name);

  if (source?.auth?.type === "client_credentials") {
    const service = { ...source.auth, resource: source.auth.resource ?? source.url };
    const slot = { name: `service/${upstream}`, boundTo: JSON.stringify([source.url, service, secret]) };
    return { slot, secret, service };
  }
  const oauth = findOAuthUpstream(tenant, upstream);
  return oauth ? { slot: grantSlot(owner, oauth), secret } : { allow: false, reason: "upstream_not_allowed" };
}

async function ask(
  gateway: Gateway,
  { tenant, owner, upstream }: TokenHolder,
  query: TokenQuery,
): Promise<TokenAnswer> {
  try {
    const answer = await withDeadline<TokenAnswer>(
      grantsOf(gateway, tenant, owner).accessToken(query),
      ANSWER_WITHIN_MS,
    );
    if (answer.status === "none" && answer.unknownClient) {
      const { retireClient } = await import("./oauth/client.ts");
      await retireClient(gateway, tenant, answer.unknownClient);
    }
    return answer;
  } catch (error) {
    logFailure("grants_unavailable", error, { tenant: tenant.id, upstream });
    return { status: "failed", detail: "the gateway could not reach its storage" };
  }
}

function refusal(
  gateway: Gateway,
  { tenant, upstream }: TokenHolder,
  answer: Exclude<TokenAnswer, { status: "ok" }>,
): Denial {
  switch (answer.status) {
    case "none":
      return { allow: false, reason: "authorization_required", data: { url: connectUrl(gateway, tenant, upstream) } };
    case "rejected":
      return { allow: false, reason: "upstream_unauthorized" };
    case "failed":
      return { allow: false, reason: "token_unavailable", detail: answer.detail };
  }
}
