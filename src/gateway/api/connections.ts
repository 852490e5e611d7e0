import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { decideUpstream } from "../../policy/decide.ts";
import { recordChange } from "../audit/record.ts";
import { fetchAccessToken, forgetAccessToken, type TokenHolder } from "../credentials/access-tokens.ts";
import { connectUrl, findOAuthUpstream, grantSlot, grantsOf } from "../credentials/slots.ts";
import { type Problem, problem } from "../problem.ts";
import { readSecret } from "../tenants/secrets.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, jsonAnswer, problems } from "./router.ts";

const Connection = z
  .object({
    connected: z.boolean().describe("False only if the upstream needs a grant of this user's and has none."),
    url: z.string().optional().describe("Where to connect. Present when `connected` is false."),
  })
  .openapi("Connection");

const route = {
  path: "/v1/tenants/{tenant}/connections/{upstream}",
  tags: ["Connections"],
  request: { params: z.object({ upstream: z.string() }) },
};

export const connections = createRouter();

connections.openapi(
  createRoute({
    ...route,
    ...guard(["model", "host", "app"]),
    method: "get",
    operationId: "getConnection",
    summary: "Say whether the user has connected an upstream",
    responses: { 200: jsonAnswer("The connection.", Connection), ...problems("no_policy", "upstream_not_allowed") },
  }),
  async (c) => {
    const holder = holderOf(c, c.req.valid("param").upstream);
    if (holder instanceof Response) return holder;
    if (!findOAuthUpstream(holder.tenant, holder.upstream)) return c.json({ connected: true }, 200);
    const token = await fetchAccessToken(c.env, holder);
    if (token.allow) return c.json({ connected: true }, 200);
    if (token.reason !== "authorization_required")
      return problem("upstream_failed", `No access token: ${token.detail}.`);
    return c.json({ connected: false, url: connectUrl(c.env, holder.tenant, holder.upstream) }, 200);
  },
);

connections.openapi(
  createRoute({
    ...route,
    ...guard(["model", "host"]),
    method: "delete",
    operationId: "disconnect",
    summary: "Delete the user's grant for an upstream",
    responses: { 204: { description: "There is no grant now." }, ...problems("no_policy", "upstream_not_allowed") },
  }),
  async (c) => {
    const holder = holderOf(c, c.req.valid("param").upstream);
    if (holder instanceof Response) return holder;
    const { tenant, owner, upstream } = holder;
    // Also where the policy asks for no grant now: one from before would work again if it did.
    const oauth = findOAuthUpstream(tenant, upstream);
    const secret = oauth?.auth.secret && (await readSecret(tenant, oauth.auth.secret));
    const { subject, issuer } = c.var.caller ?? {};
    await recordChange(c.env.env, tenant, { kind: "upstream_disconnected", by: c.var.by, subject, issuer, upstream });
    await grantsOf(c.env, tenant, owner).disconnect(grantSlot(owner, oauth ?? { name: upstream }), secret);
    forgetAccessToken(holder);
    return c.body(null, 204);
  },
);

function holderOf(c: Context<Api>, upstream: string): TokenHolder | Problem {
  const { tenant, caller } = c.var;
  if (!tenant.policy) return problem("no_policy", "Publish a policy first.");
  if (caller && decideUpstream(tenant.policy, caller, upstream).allow) return { tenant, owner: caller.user, upstream };
  return problem("upstream_not_allowed", "This token reaches no upstream of that name.");
}
