import type { Gateway } from "../src/gateway/context.ts";
import { logFailure } from "../src/gateway/log.ts";
import { TenantUnavailable } from "../src/gateway/tenants/state.ts";
import { serveLoader } from "./loader-route.ts";
import { serveProxy } from "./proxy-route.ts";
import { framedRefusal, lockedRefusal, type Refusal } from "./refusals.ts";
import { LOADER_PATH, VIEW_LABEL_PREFIX } from "./view-origin.ts";

const PROXY_PATH = /^(?:\/([^/]+))?\/sandbox\.html$/;

/** Answers every request to the sandbox domain. It never throws: an error page, too, must carry our headers. */
export async function serveSandbox(request: Request, gateway: Gateway): Promise<Response> {
  const url = new URL(request.url);
  const label = url.hostname.slice(0, -gateway.config.sandboxUrl.hostname.length - 1);
  if (request.method !== "GET" && request.method !== "HEAD") return lockedRefusal({ reason: "method_not_allowed" });

  if (label.startsWith(VIEW_LABEL_PREFIX)) {
    if (url.pathname !== LOADER_PATH) return lockedRefusal({ reason: "not_found" });
    const answer = await serveLoader(gateway, label, url.searchParams).catch(refusalFor);
    return answer instanceof Response ? answer : lockedRefusal(answer);
  }

  const path = PROXY_PATH.exec(url.pathname);
  const answer: Response | Refusal = path
    ? await serveProxy(request, gateway, { tenant: label, app: path[1], query: url.searchParams }).catch(refusalFor)
    : { reason: "not_found" };
  if (answer instanceof Response) return answer;
  return request.headers.get("sec-fetch-dest") === "iframe" ? framedRefusal(answer) : lockedRefusal(answer);
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof TenantUnavailable) return { reason: "tenant_unavailable" };
  logFailure("sandbox_failed", error);
  return { reason: "internal_error" };
}
