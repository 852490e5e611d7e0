import { serveSandbox } from "../sandbox-origin/routes.ts";
import { type Config, readConfig, warnOfWeakOperatorToken } from "./gateway/config.ts";
import type { Gateway } from "./gateway/context.ts";
import type { Env } from "./gateway/env.ts";
import { answerFailure } from "./gateway/failure.ts";
import { problem } from "./gateway/problem.ts";
import { relay } from "./gateway/relay/relay.ts";
import { isWithin } from "./policy/hostname.ts";

export { AuditObject } from "./gateway/audit/audit-object.ts";
export { AuditInboxObject } from "./gateway/audit/inbox-object.ts";
export { DirectoryObject } from "./gateway/tenants/directory-object.ts";
export { TenantObject } from "./gateway/tenants/tenant-object.ts";
export { UserObject } from "./gateway/tenants/user-object.ts";

/** Keyed by `env`, since Cloudflare may hand new secrets to an isolate that is already running. */
const configs = new WeakMap<Env, Config>();
let api: typeof import("./gateway/api/app.ts") | undefined;

export default {
  fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    const config = configs.get(env);
    // Nearly every request is this one, and it needs no parsed URL. The relay answers its own failures.
    if (config && request.url.startsWith(config.relayPrefix)) return relay(request, { env, config, ctx });
    return serve(request, env, ctx).catch(answerFailure);
  },
} satisfies ExportedHandler<Env>;

async function serve(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
  let config = configs.get(env);
  if (!config) {
    config = await readConfig(env);
    configs.set(env, config);
    warnOfWeakOperatorToken(config);
  }
  return route(request, { env, config, ctx });
}

/** The hostname alone picks the side, so that neither serves anything of the other. */
function route(request: Request, gateway: Gateway): Response | Promise<Response> {
  const url = URL.parse(request.url);
  if (!url) return problem("invalid_request", "The request's URL or Host header is malformed.");
  const { hostname, pathname } = url;
  const { gatewayUrl, sandboxUrl } = gateway.config;
  if (isWithin(hostname, sandboxUrl.hostname)) return serveSandbox(request, gateway);
  // Health probes come by address, so any hostname but the sandbox's will do.
  if (pathname === "/healthz") return Response.json({ status: "ok" }, { headers: { "cache-control": "no-store" } });
  if (hostname !== gatewayUrl.hostname && !(hostname === "127.0.0.1" && gatewayUrl.hostname === "localhost")) {
    return problem("unknown_host", "The Host header names neither the gateway nor the sandbox domain.");
  }
  if (pathname.startsWith("/mcp/")) return relay(request, gateway);
  if (/^\/console(\/|$)/.test(pathname)) {
    return import("./gateway/console.ts").then(({ serveConsole }) => serveConsole(request, gateway.config));
  }
  return serveApi(request, gateway);
}

/** Loaded on first use: building the routes and their schemas would slow every start-up. */
async function serveApi(request: Request, gateway: Gateway): Promise<Response> {
  api ??= await import("./gateway/api/app.ts");
  return api.app.fetch(request, gateway, gateway.ctx);
}
