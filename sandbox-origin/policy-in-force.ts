import type { Gateway } from "../src/gateway/context.ts";
import { loadTenant } from "../src/gateway/tenants/state.ts";
import type { Tenant } from "../src/gateway/tenants/tenant.ts";
import type { CompiledPolicy } from "../src/policy/compile.ts";
import type { Refusal } from "./refusals.ts";

export interface PolicyInForce {
  tenant: Tenant;
  policy: CompiledPolicy;
}

/** @param load `recheckTenant`, where the request suggests a change that this isolate has not seen. */
export async function policyInForce(gateway: Gateway, id: string, load = loadTenant): Promise<PolicyInForce | Refusal> {
  const tenant = await load(gateway, id);
  if (!tenant) return { reason: "tenant_not_found" };
  if (tenant.suspended) return { reason: "tenant_suspended" };
  const { policy } = tenant;
  return policy ? { tenant, policy } : { reason: "no_policy" };
}
