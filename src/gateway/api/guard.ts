import type { Context, MiddlewareHandler, Next } from "hono";
import { API_KEY_PREFIX, looksNew, type Scope } from "../auth/api-keys.ts";
import { authenticate, bearerToken, type Caller, isCurrent } from "../auth/caller.ts";
import { sha256, timingSafeEqual } from "../bytes.ts";
import { after, type Eventually } from "../eventually.ts";
import { type Problem, problem } from "../problem.ts";
import { cachedTenant, loadTenant, recheckTenant } from "../tenants/state.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { bodyFault, DEFAULT_BODY_BYTES, mayHaveBody, withRoom } from "./body.ts";
import { shareWithHost } from "./cors.ts";
import type { Api } from "./router.ts";

/** The operator token, an API key with a scope, or a user or view token of an actor. */
export type Credential = "operator" | `key:${Scope}` | Caller["actor"];

export interface Guard {
  middleware: MiddlewareHandler<Api>;
  security: Record<string, string[]>[];
}

/**
 * Spread into `createRoute`: names the credentials that a route takes, to the code that checks them and to the OpenAPI
 * document alike. It also loads the `{tenant}` of the path, and bounds the body once the caller is known.
 */
export function guard(accepted: readonly Credential[], { maxBodyBytes = DEFAULT_BODY_BYTES } = {}): Guard {
  const security = accepted.map(requirement);
  const forHosts = takesUserToken(security);
  async function serveAdmitted(c: Context<Api>, next: Next): Promise<Response | undefined> {
    const refusal =
      (await bodyFault(c, maxBodyBytes)) ??
      // The sender chooses how long a body takes, and could hold it back until after a revocation.
      (mayHaveBody(c) && !stillHolds(c) ? await admit(c, accepted) : undefined);
    if (refusal) return refusal;
    c.set("readmit", () => admit(c, accepted));
    await next();
    return undefined;
  }
  return {
    security,
    async middleware(c, next) {
      c.header("cache-control", "no-store");
      const serve = (): Promise<Response | undefined> => serveAdmitted(c, next);
      const refusal =
        (await admit(c, accepted)) ??
        (await (maxBodyBytes > DEFAULT_BODY_BYTES ? withRoom(c, maxBodyBytes, serve) : serve()));
      if (refusal) return forHosts ? shareWithHost(c, refusal) : refusal;
      if (forHosts) shareWithHost(c, c.res);
      return undefined;
    },
  };
}

export function takesUserToken(security: Guard["security"] | undefined): boolean {
  return security?.some((requirement) => "userToken" in requirement) ?? false;
}

function requirement(credential: Credential): Record<string, string[]> {
  if (credential === "operator") return { operatorToken: [] };
  return credential.startsWith("key:") ? { apiKey: [credential.slice("key:".length)] } : { userToken: [credential] };
}

/** Whether it is plain, from this isolate's cache, that `admit` would decide as it did. */
function stillHolds(c: Context<Api>): boolean {
  if (c.get("by") === "operator") return true;
  const tenant = c.get("tenant");
  const caller = c.get("caller");
  return cachedTenant(c.env, tenant.id) === tenant && (!caller || isCurrent(tenant, caller));
}

/** Sets the context's variables, or gives the refusal. */
function admit(c: Context<Api>, accepted: readonly Credential[]): Eventually<Problem | undefined> {
  const token = bearerToken(c.req.raw);
  const id = c.req.param("tenant");
  if (accepted.includes("operator") && timingSafeEqual(token ?? "", c.env.config.operatorToken)) {
    return admitOperator(c, id);
  }
  if (id === undefined) return judge(c, accepted, undefined);
  return after(cachedTenant(c.env, id) ?? loadTenant(c.env, id), (tenant) => {
    if (tenant) c.set("tenant", tenant);
    // An unknown tenant looks like a wrong credential.
    if (!tenant || !token) return judge(c, accepted, undefined);
    const identified = token.startsWith(API_KEY_PREFIX) ? identifyKey(c, tenant, token) : identifyUser(c, tenant);
    return after(identified, (held) => judge(c, accepted, held));
  });
}

/** A credential is bound to one tenant, but the operator means whichever has the id now. */
async function admitOperator(c: Context<Api>, id: string | undefined): Promise<Problem | undefined> {
  c.set("by", "operator");
  if (id === undefined) return undefined;
  const tenant = await recheckTenant(c.env, id);
  if (!tenant) return problem("not_found", "There is no such tenant.");
  c.set("tenant", tenant);
  return undefined;
}

function judge(c: Context<Api>, accepted: readonly Credential[], held: Credential[] | undefined): Problem | undefined {
  if (!held) return problem("unauthorized", `Send as a bearer token: ${describe(accepted)}.`);
  if (c.get("tenant").suspended) return problem("tenant_suspended", "The operator has suspended this tenant.");
  if (held.some((credential) => accepted.includes(credential))) return undefined;
  return problem("forbidden", `This route takes ${describe(accepted)}.`);
}

function identifyUser(c: Context<Api>, tenant: Tenant): Eventually<Credential[] | undefined> {
  return after(authenticate(c.env, tenant, c.req.raw, c.req.param("upstream")), (caller) => {
    if (!caller) return undefined;
    c.set("caller", caller);
    c.set("by", `user:${caller.subject}`);
    return [caller.actor];
  });
}

async function identifyKey(c: Context<Api>, tenant: Tenant, token: string): Promise<Credential[] | undefined> {
  const hash = await sha256(token);
  const current = tenant.apiKeys.has(hash) || !looksNew(token) ? tenant : await recheckTenant(c.env, tenant.id);
  const key = current?.apiKeys.get(hash);
  if (!current || !key) return undefined;
  c.set("tenant", current);
  c.set("apiKey", key);
  c.set("by", `key:${key.id}`);
  return key.scopes.map((scope) => `key:${scope}` as const);
}

function describe(accepted: readonly Credential[]): string {
  const names = accepted.map((credential) => {
    if (credential === "operator") return "the operator token";
    if (credential.startsWith("key:")) return `an API key with the scope "${credential.slice("key:".length)}"`;
    return credential === "app" ? "a view token" : `a token of actor "${credential}"`;
  });
  return names.join(", or ");
}
