import { createRoute, z } from "@hono/zod-openapi";
import { directoryObject, tenantObject } from "../tenants/stubs.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { createRouter, jsonAnswer, problems } from "./router.ts";
import { TenantPage } from "./schemas.ts";

export const dataKeys = createRouter();

dataKeys.openapi(
  createRoute({
    method: "post",
    path: "/v1/reseal",
    operationId: "resealDataKeys",
    summary: "Seal a page of tenants' data keys under the current gateway secret",
    ...guard(["operator"]),
    request: { query: TenantPage },
    responses: {
      200: jsonAnswer(
        "Repeat with `cursor` until there is none. `unreadable` names tenants whose key no configured secret opens.",
        z.object({ resealed: z.int(), unreadable: z.array(z.string()), cursor: z.string().optional() }),
      ),
      ...problems(),
    },
  }),
  async (c) => {
    const { cursor, limit } = c.req.valid("query");
    const page = await directoryObject(c.env.env).list(cursor, limit);
    const sealed = await Promise.all(page.entries.map((entry) => tenantObject(c.env.env, entry).resealDataKey()));
    const unreadable = page.entries.filter((_, index) => !sealed[index]).map((entry) => entry.id);
    return c.json({ resealed: sealed.length - unreadable.length, unreadable, cursor: page.cursor }, 200);
  },
);

dataKeys.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/data-key",
    operationId: "replaceDataKey",
    summary: "Replace a data key that was lost with its gateway secret, giving up the tenant's secrets and grants",
    ...guard(["operator"]),
    responses: { 204: { description: "The tenant can store secrets again." }, ...problems("conflict") },
  }),
  async (c) => (await refusalOf(c, objectOf(c).replaceDataKey())) ?? c.body(null, 204),
);
