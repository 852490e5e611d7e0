import type { Deployment } from "./deployment.ts";
import type { Fault } from "./faults.ts";
import { parsePolicy } from "./parse.ts";
import type { Policy, PolicyInput } from "./schema.ts";

/** What a draft is to be published as. */
export interface DraftTarget {
  tenant: string;
  version: number;
  deployment?: Deployment;
  /** For a draft that is only read or compared, such as a file that `pull` is about to renew. */
  mayBeExpired?: boolean;
}

/** `payload` is what is to be signed: the fields that were written, without defaults. */
export type CheckedDraft = { ok: true; policy: Policy; payload: PolicyInput } | { ok: false; faults: Fault[] };

/** Validates a policy as a person writes it, in a file or in the console: `tenant` and `version` may be left out. */
export function checkDraft(draft: Record<string, unknown>, target: DraftTarget): CheckedDraft {
  const { tenant, version, deployment, mayBeExpired } = target;
  const { $schema: _forEditors, tenant: writtenTenant = tenant, version: writtenVersion = version, ...rules } = draft;
  const payload = { tenant, version, ...rules };
  const parsed = parsePolicy(payload, deployment);
  const faults = parsed.ok ? [] : [...parsed.faults];
  if (writtenTenant !== tenant) {
    faults.push({ path: ["tenant"], message: `The tenant here is "${tenant}". Correct this field or remove it` });
  }
  if ((writtenVersion ?? version) !== version && !Number.isSafeInteger(writtenVersion)) {
    faults.push({ path: ["version"], message: "A version is a whole number" });
  }
  if (!mayBeExpired && typeof rules.exp === "number" && rules.exp * 1000 <= Date.now()) {
    faults.push({ path: ["exp"], message: "This time has passed" });
  }
  return parsed.ok && faults.length === 0 ? { ...parsed, payload } : { ok: false, faults };
}
