import type { Gateway } from "../src/gateway/context.ts";
import { quote } from "../src/policy/app-filter.ts";
import type { CompiledPolicy } from "../src/policy/compile.ts";
import { findApp } from "../src/policy/decide.ts";
import { matchesHostOrigin } from "../src/policy/origins.ts";
import { prepareEntry } from "./entries.ts";
import { proxyPage } from "./pages.ts";
import { policyInForce } from "./policy-in-force.ts";
import type { Refusal } from "./refusals.ts";
import { fingerprint } from "./view-origin.ts";
import { openSignedView, type SignedView } from "./view-url.ts";

export interface ProxyAddress {
  tenant: string;
  /** From the path. Without it, the query names a resource. */
  app: string | undefined;
  query: URLSearchParams;
}

export async function serveProxy(
  request: Request,
  gateway: Gateway,
  address: ProxyAddress,
): Promise<Response | Refusal> {
  const { query } = address;
  const inForce = await policyInForce(gateway, address.tenant);
  if ("reason" in inForce) return inForce;
  const { tenant, policy } = inForce;

  const app = address.app ?? appForResource(policy, query);
  if (typeof app !== "string") return app;
  const prepared = await prepareEntry(gateway, tenant, policy, app);
  if (!prepared) return { reason: "app_not_allowed", fix: `Add ${quote(app)} to apps.` };

  // `frame-ancestors` is the guard. This only replaces the browser's blank error page with a reason.
  const embedder = embedderOf(request);
  if (embedder && !matchesHostOrigin(prepared.entry.hostOrigins, embedder)) {
    return { reason: "origin_not_allowed", fix: `Add ${quote(embedder)} to hostOrigins.` };
  }

  const sealed = query.get("view");
  const view = sealed === null ? undefined : await openSignedView(gateway, tenant, sealed);
  if (sealed !== null && view?.app !== app) return { reason: "view_invalid" };
  if (view && view.expiresAt <= Date.now()) return { reason: "view_expired" };

  const scope = prepared.sharedOrigin ? "shared" : await scopeOf(view, query.get("key"));
  return new Response(proxyPage(prepared.entryJson, view !== undefined, scope), { headers: prepared.proxyHeaders });
}

function appForResource(policy: CompiledPolicy, query: URLSearchParams): string | Refusal {
  const upstream = query.get("upstream");
  const resource = query.get("resource");
  if (upstream === null || resource === null) {
    return { reason: "invalid_parameter", fix: "Use /{app}/sandbox.html, or give both ?upstream= and ?resource=." };
  }
  const fix = `Add an entry to apps with "upstream": ${quote(upstream)} and "ui": [${quote(resource)}].`;
  return findApp(policy, upstream, resource) ?? { reason: "app_not_allowed", fix };
}

/** The origin of the page that is loading the proxy into a frame, where the browser tells it. */
function embedderOf({ headers }: Request): string | undefined {
  if (headers.get("sec-fetch-dest") !== "iframe" || headers.get("sec-fetch-site") === "same-origin") return undefined;
  const origin = URL.parse(headers.get("referer") ?? "")?.origin;
  return origin === "null" ? undefined : origin;
}

/** The two kinds of key hash apart, so no `?key=` leads to a signed view's storage. Hashing also hides it from the app. */
async function scopeOf(view: SignedView | undefined, hostKey: string | null): Promise<string | undefined> {
  const key = view ? view.key : hostKey;
  return key ? fingerprint([view ? "signed" : "unsigned", key]) : undefined;
}
