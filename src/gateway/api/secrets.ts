import { createRoute, z } from "@hono/zod-openapi";
import { secretNameSchema } from "../../policy/credentials-schema.ts";
import { sealSecret } from "../tenants/secrets.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Time } from "./schemas.ts";

export const secrets = createRouter();

const SecretParams = z.object({ name: secretNameSchema });

/** A secret ends up in a header, where a line break, such as the one that `echo` adds, could only do harm. */
const Value = z
  .string()
  .max(8192)
  .regex(/^[\x21-\x7e]([\x20-\x7e]*[\x21-\x7e])?$/, "A secret is printable ASCII, with no space at either end");

secrets.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/secrets",
    operationId: "listSecrets",
    summary: "List the names of stored secrets",
    ...guard(["key:secrets"]),
    responses: {
      200: jsonAnswer("By name.", z.object({ secrets: z.array(z.object({ name: z.string(), updatedAt: Time })) })),
      ...problems(),
    },
  }),
  async (c) => {
    const stored = await objectOf(c).secrets();
    return c.json({ secrets: stored.map(({ name, updatedAt }) => ({ name, updatedAt: isoTime(updatedAt) })) }, 200);
  },
);

secrets.openapi(
  createRoute({
    method: "put",
    path: "/v1/tenants/{tenant}/secrets/{name}",
    operationId: "putSecret",
    summary: "Store a secret, which can never be read again",
    ...guard(["key:secrets"]),
    request: { params: SecretParams, body: jsonBody(z.strictObject({ value: Value })) },
    responses: { 204: { description: "It holds everywhere within 10 s." }, ...problems("limit_reached") },
  }),
  async (c) => {
    const { name } = c.req.valid("param");
    const sealed = await sealSecret(c.get("tenant"), name, c.req.valid("json").value);
    return (await refusalOf(c, objectOf(c).putSecret(name, sealed, c.get("by")))) ?? c.body(null, 204);
  },
);

secrets.openapi(
  createRoute({
    method: "delete",
    path: "/v1/tenants/{tenant}/secrets/{name}",
    operationId: "deleteSecret",
    summary: "Delete a secret",
    ...guard(["key:secrets"]),
    request: { params: SecretParams },
    responses: { 204: { description: "It holds everywhere within 10 s." }, ...problems("not_found") },
  }),
  async (c) =>
    (await refusalOf(c, objectOf(c).deleteSecret(c.req.valid("param").name, c.get("by")))) ?? c.body(null, 204),
);
