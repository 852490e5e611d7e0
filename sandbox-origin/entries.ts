import type { Gateway } from "../src/gateway/context.ts";
import { Cache } from "../src/gateway/memory/caches.ts";
import type { Tenant } from "../src/gateway/tenants/tenant.ts";
import { appFilter } from "../src/policy/app-filter.ts";
import type { CompiledPolicy } from "../src/policy/compile.ts";
import type { AppPolicy, Policy } from "../src/policy/schema.ts";
import { proxyHeaders } from "./headers.ts";
import { inlineHashes, inlineJson, loaderPage } from "./pages.ts";
import type { PublicEntry } from "./protocol.ts";
import { fingerprint } from "./view-origin.ts";

/** All of an app's pages that depends on the policy alone. */
export interface PreparedEntry {
  /** Names this entry of this policy version in caches. */
  id: string;
  entry: PublicEntry;
  entryJson: string;
  sharedOrigin: boolean;
  proxyHeaders: Headers;
  loaderPage: string;
}

const prepared = new Cache<PreparedEntry>("sandboxEntries", {
  sizeCalculation: ({ entryJson, loaderPage }) => 2_000 + 3 * entryJson.length + loaderPage.length,
});

/** `undefined` if the policy has no such app. */
export async function prepareEntry(
  gateway: Gateway,
  tenant: Tenant,
  policy: CompiledPolicy,
  app: string,
): Promise<PreparedEntry | undefined> {
  const source = policy.apps.get(app)?.source;
  if (!source) return undefined;
  const id = `${tenant.objectId} ${policy.version} ${app}`;
  let found = prepared.get(id);
  if (!found) {
    const entry = await publicEntry(gateway, tenant, policy.source, app, source);
    found = {
      id,
      entry,
      entryJson: inlineJson(entry),
      sharedOrigin: source.sharedOrigin,
      proxyHeaders: proxyHeaders(entry, await inlineHashes("proxy")),
      loaderPage: loaderPage(entry),
    };
    prepared.set(id, found);
  }
  return found;
}

async function publicEntry(
  gateway: Gateway,
  tenant: Tenant,
  policy: Policy,
  app: string,
  source: AppPolicy,
): Promise<PublicEntry> {
  return {
    tenant: tenant.id,
    salt: await fingerprint([tenant.id, tenant.objectId]),
    sandboxOrigin: gateway.config.sandboxUrl.origin,
    hostOrigins: policy.hostOrigins,
    csp: source.csp,
    cspFromPolicy: source.cspFromPolicy,
    // Sorted, so that reordering a policy does not move an app away from its storage.
    grants: [...new Set(source.grants)].sort(),
    permissions: [...new Set(source.permissions)].sort(),
    pins: source.pins,
    filter: appFilter(policy, app, source),
  };
}
