import type { Gateway } from "../src/gateway/context.ts";
import { Cache } from "../src/gateway/memory/caches.ts";
import { loadTenant, recheckTenant } from "../src/gateway/tenants/state.ts";
import { type Csp, effectiveCsp } from "../src/policy/csp.ts";
import { parseJson } from "../src/policy/text/parse-json.ts";
import { type PreparedEntry, prepareEntry } from "./entries.ts";
import { loaderHeaders } from "./headers.ts";
import { policyInForce } from "./policy-in-force.ts";
import type { Refusal } from "./refusals.ts";
import { viewLabel } from "./view-origin.ts";

interface LoaderPolicy {
  csp: Csp;
  headers: Headers;
}

const loaderPolicies = new Cache<LoaderPolicy>("loaderPages", {
  // A source can appear in seven directives.
  sizeCalculation: ({ csp }, key) => 2_000 + key.length + 10 * JSON.stringify(csp).length,
});

export async function serveLoader(
  gateway: Gateway,
  label: string,
  query: URLSearchParams,
): Promise<Response | Refusal> {
  const answer = await answerFrom(loadTenant, gateway, label, query);
  // Another isolate, with a newer policy than ours, may have served the proxy.
  return answer instanceof Response ? answer : answerFrom(recheckTenant, gateway, label, query);
}

async function answerFrom(
  load: typeof loadTenant,
  gateway: Gateway,
  label: string,
  query: URLSearchParams,
): Promise<Response | Refusal> {
  const inForce = await policyInForce(gateway, query.get("tenant") ?? "", load);
  if ("reason" in inForce) return inForce;
  const prepared = await prepareEntry(gateway, inForce.tenant, inForce.policy, query.get("app") ?? "");
  if (!prepared) return { reason: "app_not_allowed" };

  // The query is the caller's word. It counts only within the policy, and only if it hashes to this hostname.
  const { csp, headers } = loaderPolicy(prepared, query.get("csp") ?? "");
  if (label !== (await viewLabel(prepared.entry, query.get("scope") ?? "", csp))) return { reason: "view_stale" };
  return new Response(prepared.loaderPage, { headers });
}

function loaderPolicy({ id, entry }: PreparedEntry, declared: string): LoaderPolicy {
  const key = `${id} ${declared}`;
  let found = loaderPolicies.get(key);
  if (!found) {
    const csp = effectiveCsp(entry, parseJson(declared)).granted;
    found = { csp, headers: loaderHeaders(entry, csp) };
    loaderPolicies.set(key, found);
  }
  return found;
}
