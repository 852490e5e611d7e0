import { createRoute, z } from "@hono/zod-openapi";
import { tenantIdSchema } from "../../policy/schema.ts";
import { createApiKey, SCOPES } from "../auth/api-keys.ts";
import { type Problem, problem } from "../problem.ts";
import { MAX_TENANTS } from "../tenants/directory-object.ts";
import { applyChange } from "../tenants/state.ts";
import { directoryObject, tenantObject } from "../tenants/stubs.ts";
import { withDeadline } from "../waiting.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { PolicyKeys, TenantPage, Time, withKeyIds } from "./schemas.ts";

export const tenants = createRouter();

const RequestCap = z.int().min(1).max(100_000_000).describe("Relay requests per minute, counted in each isolate.");
const Summary = z.object({
  id: z.string(),
  suspended: z.boolean(),
  requestCap: RequestCap.optional(),
  policyVersion: z.int().optional(),
});

tenants.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants",
    operationId: "createTenant",
    summary: "Create a tenant",
    ...guard(["operator"]),
    request: { body: jsonBody(z.strictObject({ id: tenantIdSchema, policyKeys: PolicyKeys })) },
    responses: {
      201: jsonAnswer(
        "Its first API key has every scope and is shown only here.",
        z.object({ id: z.string(), apiKey: z.string() }),
      ),
      ...problems("tenant_exists", "limit_reached"),
    },
  }),
  async (c) => {
    const { env } = c.env;
    const { id, policyKeys } = c.req.valid("json");
    const exists = (): Problem => problem("tenant_exists", `The id "${id}" is taken.`);
    if (await directoryObject(env).objectIdOf(id)) return exists();

    // Listed last, so that a crash in between leaves the id free and nothing half-made behind it.
    const objectId = env.TENANT.newUniqueId().toString();
    const { secret, key } = await createApiKey("first", [...SCOPES]);
    await tenantObject(env, { objectId }).create(id, await withKeyIds(policyKeys), key);
    const outcome = await directoryObject(env).add(id, objectId);
    if (outcome === "added") return c.json({ id, apiKey: secret }, 201);
    await tenantObject(env, { objectId }).delete();
    return outcome === "exists" ? exists() : problem("limit_reached", `A gateway has at most ${MAX_TENANTS} tenants.`);
  },
);

tenants.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants",
    operationId: "listTenants",
    summary: "List tenants, by id",
    ...guard(["operator"]),
    request: { query: TenantPage },
    responses: {
      200: jsonAnswer(
        "A page of tenants. One whose object does not answer has only `id` and `createdAt`.",
        z.object({
          tenants: z.array(Summary.partial({ suspended: true }).extend({ createdAt: Time })),
          cursor: z.string().optional(),
        }),
      ),
      ...problems(),
    },
  }),
  async (c) => {
    const { cursor, limit } = c.req.valid("query");
    const page = await directoryObject(c.env.env).list(cursor, limit);
    const summaries = page.entries.map(async (entry) => ({
      id: entry.id,
      createdAt: isoTime(entry.createdAt),
      ...(await withDeadline(tenantObject(c.env.env, entry).summary()).catch(() => undefined)),
    }));
    return c.json({ tenants: await Promise.all(summaries), cursor: page.cursor }, 200);
  },
);

tenants.openapi(
  createRoute({
    method: "patch",
    path: "/v1/tenants/{tenant}",
    operationId: "updateTenant",
    summary: "Suspend or resume a tenant, or set its request cap",
    ...guard(["operator"]),
    request: {
      body: jsonBody(
        z.strictObject({ suspended: z.boolean().optional(), requestCap: RequestCap.nullable().optional() }),
      ),
    },
    responses: { 200: jsonAnswer("The tenant as it is now.", Summary), ...problems() },
  }),
  async (c) => {
    const { requestCap, ...rest } = c.req.valid("json");
    const settings = requestCap === undefined ? rest : { ...rest, requestCap: requestCap ?? undefined };
    const refusal = await refusalOf(c, objectOf(c).configure(settings));
    return refusal ?? c.json({ id: c.get("tenant").id, suspended: false, ...(await objectOf(c).summary()) }, 200);
  },
);

tenants.openapi(
  createRoute({
    method: "delete",
    path: "/v1/tenants/{tenant}",
    operationId: "deleteTenant",
    summary: "Delete a tenant and all its data",
    ...guard(["operator"]),
    responses: { 204: { description: "The id is free again." }, ...problems() },
  }),
  async (c) => {
    const { id } = c.get("tenant");
    await applyChange(c.env, id, objectOf(c).delete());
    // The trail is gone with the tenant, so the log is the only record.
    console.log(JSON.stringify({ event: "tenant_deleted", tenant: id, by: "operator" }));
    return c.body(null, 204);
  },
);
