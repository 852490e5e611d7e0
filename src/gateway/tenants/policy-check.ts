import type { JWK } from "jose";
import { type CompiledPolicy, compilePolicy } from "../../policy/compile.ts";
import type { Deployment } from "../../policy/deployment.ts";
import type { Fault } from "../../policy/faults.ts";
import { parsePolicy } from "../../policy/parse.ts";
import { verifyPolicy } from "../../policy/signing.ts";

export type CheckedPolicy =
  | { ok: true; compiled: CompiledPolicy; signer: JWK }
  | { ok: false; code: "bad_signature" | "invalid_policy"; detail: string; faults?: Fault[] };

/** What a JWS must pass to govern a tenant. An upload must also be unexpired, where a stored policy just lapses. */
export async function checkPolicy(
  jws: string,
  keys: JWK[],
  tenantId: string,
  deployment: Deployment,
  { mustBeUnexpired = false } = {},
): Promise<CheckedPolicy> {
  const verified = await verifyPolicy(jws, keys);
  if (!verified.ok) return { ok: false, code: "bad_signature", detail: verified.message };

  const parsed = parsePolicy(verified.payload, deployment);
  const faults = parsed.ok ? [] : [...parsed.faults];
  const { tenant, exp } = Object(verified.payload) as { tenant?: unknown; exp?: unknown };
  if (typeof tenant === "string" && tenant !== tenantId) {
    faults.push({ path: ["tenant"], message: `The policy must name the tenant "${tenantId}"` });
  }
  if (mustBeUnexpired && typeof exp === "number" && exp * 1000 <= Date.now()) {
    faults.push({ path: ["exp"], message: "The policy has expired" });
  }
  if (!parsed.ok || faults.length > 0) {
    const detail = `The policy has ${faults.length === 1 ? "1 fault" : `${faults.length} faults`}.`;
    return { ok: false, code: "invalid_policy", detail, faults };
  }
  const signer = keys.find((key) => key.kid === verified.kid) as JWK;
  return { ok: true, compiled: await compilePolicy(parsed.policy), signer };
}
