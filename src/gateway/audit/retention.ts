import { decodeJwt } from "jose";
import { DEFAULT_RETENTION_DAYS } from "../../policy/retention.ts";
import type { PolicyInput } from "../../policy/schema.ts";
import type { Env } from "../env.ts";
import { tenantObject } from "../tenants/stubs.ts";

const DAY_MS = 86_400_000;

/** The time before which events have expired. */
export function retentionCutoff(policy: Pick<PolicyInput, "audit"> | undefined): number {
  return Date.now() - (policy?.audit?.retentionDays ?? DEFAULT_RETENTION_DAYS) * DAY_MS;
}

/** From the newest policy as it is stored: one that has lapsed, or no longer loads, must not shorten the retention. */
export async function storedRetentionCutoff(env: Env, objectId: string): Promise<number | "gone"> {
  const tenant = tenantObject(env, { objectId });
  const [summary, stored] = await Promise.all([tenant.summary(), tenant.policy()]);
  return summary ? retentionCutoff(stored && decodeJwt<PolicyInput>(stored.jws)) : "gone";
}
