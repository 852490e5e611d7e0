import { createRoute, z } from "@hono/zod-openapi";
import { createApiKey, type NewApiKey, SCOPES } from "../auth/api-keys.ts";
import { problem } from "../problem.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Time } from "./schemas.ts";

export const keys = createRouter();

const NewKey = z.strictObject({
  name: z.string().regex(/^\P{C}{1,100}$/u, "A name has 1 to 100 printable characters"),
  scopes: z.array(z.enum(SCOPES)).min(1),
});
const Key = z
  .object({ id: z.string(), name: z.string(), scopes: NewKey.shape.scopes, createdAt: Time })
  .openapi("ApiKey");

keys.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/keys",
    operationId: "listApiKeys",
    summary: "List API keys",
    ...guard(["key:keys", "operator"]),
    responses: { 200: jsonAnswer("Oldest first.", z.object({ keys: z.array(Key) })), ...problems() },
  }),
  async (c) => c.json({ keys: (await objectOf(c).apiKeys()).map(describe) }, 200),
);

keys.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/keys",
    operationId: "createApiKey",
    summary: "Create an API key, with no scope that the caller's key lacks",
    ...guard(["key:keys", "operator"]),
    request: { body: jsonBody(NewKey) },
    responses: {
      201: jsonAnswer("`apiKey` is shown only here.", Key.extend({ apiKey: z.string() })),
      ...problems("limit_reached"),
    },
  }),
  async (c) => {
    const { name, scopes } = c.req.valid("json");
    const held = c.get("apiKey")?.scopes ?? SCOPES;
    const lacking = scopes.find((scope) => !held.includes(scope));
    if (lacking) return problem("forbidden", `A key cannot grant the scope "${lacking}", which it lacks itself.`);
    const { secret, key } = await createApiKey(name, [...new Set(scopes)]);
    const refusal = await refusalOf(c, objectOf(c).addApiKey(key, c.get("by")));
    return refusal ?? c.json({ ...describe(key), apiKey: secret }, 201);
  },
);

keys.openapi(
  createRoute({
    method: "delete",
    path: "/v1/tenants/{tenant}/keys/{id}",
    operationId: "revokeApiKey",
    summary: "Revoke an API key and the tokens that it minted",
    ...guard(["key:keys", "operator"]),
    request: { params: z.object({ id: z.string() }) },
    responses: { 204: { description: "It holds everywhere within 10 s." }, ...problems("not_found") },
  }),
  async (c) =>
    (await refusalOf(c, objectOf(c).revokeApiKey(c.req.valid("param").id, c.get("by")))) ?? c.body(null, 204),
);

function describe({ id, name, scopes, createdAt }: NewApiKey): z.infer<typeof Key> {
  return { id, name, scopes, createdAt: isoTime(createdAt) };
}
