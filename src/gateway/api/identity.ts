import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { RESOURCE_METADATA_PATH, resourceMetadata } from "../auth/resource-metadata.ts";
import type { Step } from "../credentials/connect/flow.ts";
import { identityIssuer, identityJwks } from "../credentials/identity-key.ts";
import { incarnation } from "../credentials/slots.ts";
import { problem } from "../problem.ts";
import { loadTenant } from "../tenants/state.ts";
import { bodyFault, DEFAULT_BODY_BYTES } from "./body.ts";
import type { Api } from "./router.ts";

const LINK = "/connect/:tenant/:upstream";

/** What browsers, OAuth clients and upstreams reach without a bearer token. It is not part of the OpenAPI document. */
export const identity = new Hono<Api>();

identity.use(`${RESOURCE_METADATA_PATH}/*`, cors({ allowMethods: ["GET"] }));
identity.get(`${RESOURCE_METADATA_PATH}/mcp/:tenant/:upstream`, async (c) => {
  const tenant = await loadTenant(c.env, c.req.param("tenant"));
  const metadata = tenant && resourceMetadata(c.env, tenant, c.req.param("upstream"));
  return metadata ? c.json(metadata) : problem("not_found", "This endpoint has no identity provider to sign in with.");
});

identity.get("/identity/:tenant", async (c) => {
  const tenant = await loadTenant(c.env, c.req.param("tenant"));
  if (!tenant) return problem("not_found", "There is no such issuer.");
  const issuer = identityIssuer(c.env, tenant);
  return c.json({ issuer, jwks_uri: `${issuer}/jwks.json` });
});

identity.get("/identity/:tenant/:incarnation/jwks.json", async (c) => {
  const tenant = await loadTenant(c.env, c.req.param("tenant"));
  if (!tenant || c.req.param("incarnation") !== incarnation(tenant))
    return problem("not_found", "There is no such issuer.");
  return c.json(await identityJwks(c.env, tenant));
});

identity.get(LINK, connect("show"));
identity.post(LINK, async (c) => (await bodyFault(c, DEFAULT_BODY_BYTES)) ?? connect("start")(c));
identity.get(`${LINK}/signed-in/:issuer`, connect("signedIn"));
identity.get(`${LINK}/signed-in/:issuer/client/:incarnation`, connect("describeClient"));
identity.get(`${LINK}/callback`, connect("finish"));
identity.get(`${LINK}/callback/client/:incarnation`, connect("describeClient"));

/** The flow brings the MCP SDK with it, which the rest of the API should not wait for. */
function connect(step: Step): (c: Context<Api>) => Promise<Response> {
  return async (c) => (await import("../credentials/connect/flow.ts")).runStep(step, c, c.env);
}
