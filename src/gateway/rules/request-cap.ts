import { LRUCache } from "lru-cache";
import type { Denial } from "../../policy/decide.ts";
import { CACHE_BYTES } from "../memory/budget.ts";
import type { Tenant } from "../tenants/tenant.ts";

const MINUTE_MS = 60_000;

/** Only a tenant that has been quieter than a thousand others loses its count. */
const buckets = new LRUCache<string, { used: number; at: number }>({
  maxSize: CACHE_BYTES.requestCaps,
  sizeCalculation: () => 160,
});

/**
 * Counts a request against the operator's cap: a bucket of one minute's requests that drains evenly.
 * Each isolate has its own, so that an ordinary call still touches no object.
 */
export function overRequestCap({ objectId, requestCap }: Pick<Tenant, "objectId" | "requestCap">): Denial | undefined {
  if (requestCap === undefined) return undefined;
  const now = Date.now();
  const bucket = buckets.get(objectId) ?? { used: 0, at: now };
  buckets.set(objectId, bucket);
  const drained = ((now - bucket.at) * requestCap) / MINUTE_MS;
  bucket.used = Math.max(0, Math.min(bucket.used, requestCap) - drained);
  bucket.at = now;

  const excess = bucket.used + 1 - requestCap;
  if (excess <= 0) {
    bucket.used++;
    return undefined;
  }
  const retryAfterSeconds = Math.min(60, Math.ceil((excess * 60) / requestCap));
  return { allow: false, reason: "request_cap", data: { retryAfterSeconds } };
}
