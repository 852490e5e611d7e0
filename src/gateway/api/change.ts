import type { Context } from "hono";
import { type Problem, problem } from "../problem.ts";
import type { Refusal } from "../tenants/changes.ts";
import { applyChange } from "../tenants/state.ts";
import { tenantObject } from "../tenants/stubs.ts";
import type { TenantObject } from "../tenants/tenant-object.ts";
import type { Api } from "./router.ts";

/** The object of the tenant that the path names. */
export function objectOf(c: Context<Api>): DurableObjectStub<TenantObject> {
  return tenantObject(c.env.env, c.get("tenant"));
}

/** Awaits a change of that tenant, which then holds in this isolate. Gives the answer if it was refused. */
export async function refusalOf(c: Context<Api>, change: Promise<Refusal | undefined>): Promise<Problem | undefined> {
  const refusal = await applyChange(c.env, c.get("tenant").id, change);
  return refusal && problem(refusal.code, refusal.detail);
}
