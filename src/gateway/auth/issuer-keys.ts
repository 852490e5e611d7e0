import { createLocalJWKSet, type JSONWebKeySet, type JWTVerifyGetKey } from "jose";
import type { Gateway } from "../context.ts";
import { logFailure } from "../log.ts";
import { Cache } from "../memory/caches.ts";
import { guardedFetch, OUTBOUND_DEADLINE_MS, OutboundError } from "../outbound.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { pause } from "../waiting.ts";

const REFRESH_AFTER_MS = 5 * 60_000;
/** While the issuer is down, its last keys serve for this long. */
const MAX_AGE_MS = 60 * 60_000;
/** Anyone can send a token with an unknown key, so this is the most often that they can make us ask. */
const FETCH_INTERVAL_MS = 5_000;

interface Entry {
  keys?: JWTVerifyGetKey;
  fetchedAt: number;
  triedAt: number;
  fetching: boolean;
}

// jose's remote key set is not used because, on Workers, it fetches once per concurrent request and after every failure.
const entries = new Cache<Entry>("issuerKeys", { max: 1_000 });

/** An issuer's published keys. With `outdated`, the keys that failed a token, it looks for newer ones. */
export async function issuerKeys(
  gateway: Gateway,
  tenant: Tenant,
  jwksUrl: string,
  outdated?: JWTVerifyGetKey,
): Promise<JWTVerifyGetKey | undefined> {
  const name = `${tenant.objectId} ${jwksUrl}`;
  const entry = entries.get(name) ?? { fetchedAt: 0, triedAt: 0, fetching: false };
  const usable = (): JWTVerifyGetKey | undefined =>
    Date.now() - entry.fetchedAt < MAX_AGE_MS ? entry.keys : undefined;
  const isFetching = (): boolean => entry.fetching && Date.now() - entry.triedAt < OUTBOUND_DEADLINE_MS;
  const suffices = usable() !== undefined && entry.keys !== outdated;

  const due = !suffices || Date.now() - entry.fetchedAt >= REFRESH_AFTER_MS;
  if (due && !isFetching() && Date.now() - entry.triedAt >= FETCH_INTERVAL_MS) {
    if (!entries.has(name)) entries.set(name, entry, { size: name.length });
    gateway.ctx.waitUntil(fetchKeys(gateway, tenant, jwksUrl, name, entry));
  }
  while (!suffices && isFetching()) await pause();
  return usable();
}

async function fetchKeys(gateway: Gateway, tenant: Tenant, jwksUrl: string, name: string, entry: Entry): Promise<void> {
  entry.triedAt = Date.now();
  entry.fetching = true;
  try {
    const response = await guardedFetch(gateway.config, jwksUrl, { headers: { Accept: "application/json" } });
    if (!response.ok) throw new OutboundError(`the server answered ${response.status}`);
    const text = await response.text();
    entry.keys = createLocalJWKSet(JSON.parse(text) as JSONWebKeySet);
    entry.fetchedAt = entry.triedAt;
    // The cache measures an entry only when it is added.
    entries.delete(name);
    entries.set(name, entry, { size: name.length + text.length });
  } catch (error) {
    const cause = error instanceof OutboundError ? error.message : "the answer is not a JWKS";
    logFailure("jwks_unavailable", cause, { tenant: tenant.id, jwksUrl });
  } finally {
    entry.fetching = false;
  }
}
