import { LRUCache } from "lru-cache";
import type { Gateway } from "../context.ts";
import { logFailure } from "../log.ts";
import { CACHE_BYTES } from "../memory/budget.ts";
import { Cache } from "../memory/caches.ts";
import { pause, readFromObject } from "../waiting.ts";
import { findObjectId, isUnlisted } from "./directory.ts";
import { tenantObject } from "./stubs.ts";
import { buildTenant, type Tenant } from "./tenant.ts";
import type { SnapshotAnswer } from "./tenant-object.ts";

/** Older state is refreshed in the background. */
export const REFRESH_AFTER_MS = 5_000;
/** Older state is never used, which is why every change holds within this time. */
export const MAX_AGE_MS = 10_000;
/** After a failure, requests are refused at once for this long, and the object is left to recover. */
const RETRY_AFTER_MS = 1_000;
/** A refresh that has not ended by now went down with its request. */
const ABANDONED_AFTER_MS = 10_000;
/** The least time between two refreshes that an unauthenticated request can cause. */
const RECHECK_INTERVAL_MS = 100;

/** The tenant's state is too old to use and cannot be refreshed. */
export class TenantUnavailable extends Error {
  constructor() {
    super("The tenant's state could not be loaded, so its requests are refused. Try again shortly.");
  }
}

interface Entry {
  tenant: Tenant;
  /** When the question that this answers was sent. */
  checkedAt: number;
}

const entries = new Cache<Entry>("tenants", { max: 10_000, sizeCalculation: sizeOf });
const failedAt = new LRUCache<string, number>({ max: 1_000 });
/** The newest refresh in flight for each tenant. Only that one may write the cache. */
const refreshes = new Map<string, { startedAt: number }>();

/**
 * The tenant's state, at most 10 s old, or `undefined` if there is no such tenant.
 * @throws TenantUnavailable
 */
export async function loadTenant(gateway: Gateway, id: string): Promise<Tenant | undefined> {
  return cachedTenant(gateway, id) ?? loadCheckedSince(gateway, id, Date.now() - REFRESH_AFTER_MS);
}

/** The same state, if this isolate has it at hand. */
export function cachedTenant(gateway: Gateway, id: string): Tenant | undefined {
  const entry = entries.get(id);
  const now = Date.now();
  if (!entry || now - entry.checkedAt >= MAX_AGE_MS) return undefined;
  if (now - entry.checkedAt >= REFRESH_AFTER_MS && !isRefreshing(id) && !hasJustFailed(id)) void refresh(gateway, id);
  return entry.tenant;
}

/** The tenant's state as of now, for a request that seems to know of a change which this isolate does not. */
export async function recheckTenant(gateway: Gateway, id: string): Promise<Tenant | undefined> {
  const now = Date.now();
  const lastAsked = refreshes.get(id)?.startedAt ?? entries.peek(id)?.checkedAt ?? 0;
  if (now < lastAsked + RECHECK_INTERVAL_MS) await scheduler.wait(lastAsked + RECHECK_INTERVAL_MS - now);
  return loadCheckedSince(gateway, id, now + 1);
}

/** Awaits a change of the tenant and makes it hold in this isolate at once. */
export async function applyChange<T>(gateway: Gateway, id: string, change: Promise<T>): Promise<T> {
  try {
    return await change;
  } finally {
    // Also after an error, which may have come after the commit.
    const entry = entries.peek(id);
    if (entry) entry.checkedAt = 0;
    failedAt.delete(id);
    await refresh(gateway, id).catch(() => undefined);
  }
}

async function loadCheckedSince(gateway: Gateway, id: string, since: number): Promise<Tenant | undefined> {
  for (;;) {
    const entry = entries.peek(id);
    if (entry && entry.checkedAt >= since) return entry.tenant;
    if (!entry && isUnlisted(id)) return undefined;
    if (hasJustFailed(id)) throw new TenantUnavailable();
    if (!isRefreshing(id)) return refresh(gateway, id);
    await pause();
  }
}

function isRefreshing(id: string): boolean {
  return Date.now() - (refreshes.get(id)?.startedAt ?? 0) < ABANDONED_AFTER_MS;
}

function hasJustFailed(id: string): boolean {
  return Date.now() - (failedAt.peek(id) ?? 0) < RETRY_AFTER_MS;
}

function refresh(gateway: Gateway, id: string): Promise<Tenant | undefined> {
  const mine = { startedAt: Date.now() };
  refreshes.set(id, mine);
  const finish = (): boolean => refreshes.get(id) === mine && refreshes.delete(id);
  const refreshed = readTenant(gateway, id).then(
    (tenant) => {
      if (!finish()) return tenant;
      if (tenant) entries.set(id, { tenant, checkedAt: mine.startedAt });
      else entries.delete(id);
      return tenant;
    },
    (error: unknown) => {
      if (finish()) failedAt.set(id, Date.now());
      logFailure("tenant_unavailable", error, { tenant: id });
      throw new TenantUnavailable();
    },
  );
  // Other requests wait for the outcome, so it must come even if this one's client goes away.
  gateway.ctx.waitUntil(refreshed.catch(() => undefined));
  return refreshed;
}

async function readTenant(gateway: Gateway, id: string): Promise<Tenant | undefined> {
  const known = entries.peek(id)?.tenant;
  const tenant = known && (await readObject(gateway, known.objectId, known));
  if (tenant) return tenant;
  // Even a known object that is gone may have a successor under the same id.
  const objectId = await findObjectId(gateway.env, id);
  return objectId === undefined ? undefined : readObject(gateway, objectId, undefined);
}

async function readObject(gateway: Gateway, objectId: string, known: Tenant | undefined): Promise<Tenant | undefined> {
  const answer = await readFromObject<SnapshotAnswer>(() =>
    tenantObject(gateway.env, { objectId }).snapshot(known?.revision, known?.latest?.version),
  );
  if (answer === "gone") return undefined;
  return answer === "unchanged" ? known : buildTenant(gateway.config, objectId, answer, known);
}

/** Roughly the bytes that an entry keeps alive. */
function sizeOf({ tenant }: Entry): number {
  let size = 2_000 + 3 * (tenant.latest?.size ?? 0) + 300 * tenant.apiKeys.size;
  for (const user of tenant.revocations.keys()) size += 100 + user.length;
  for (const sealed of tenant.sealedSecrets.values()) size += 2 * sealed.length;
  // The cache refuses what exceeds its size, and every request would then load the tenant anew.
  return Math.min(size, CACHE_BYTES.tenants);
}
