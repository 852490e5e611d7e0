import { createRoute, z } from "@hono/zod-openapi";
import type { Context, TypedResponse } from "hono";
import type { JWK } from "jose";
import { KEY_STATEMENT_TYPE } from "../../policy/key-statement.ts";
import { verifyPolicy } from "../../policy/signing.ts";
import { type Problem, problem } from "../problem.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, faultsProblem, jsonAnswer, jsonBody, problems } from "./router.ts";
import { PolicyKeys, withKeyIds } from "./schemas.ts";

export const policyKeys = createRouter();

const KeySet = z.object({ policyKeys: z.array(z.looseObject({ kid: z.string().optional() })), keySetId: z.string() });
type KeySetAnswer = TypedResponse<{ policyKeys: { kid?: string }[]; keySetId: string }, 200, "json">;
const keySetAnswer = jsonAnswer("The keys that may sign the next policy.", KeySet);

policyKeys.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy-keys",
    operationId: "getPolicyKeys",
    summary: "Read the policy keys",
    ...guard(["key:policy", "operator"]),
    responses: { 200: keySetAnswer, ...problems() },
  }),
  answerKeySet,
);

policyKeys.openapi(
  createRoute({
    method: "put",
    path: "/v1/tenants/{tenant}/policy-keys",
    operationId: "rotatePolicyKeys",
    summary: "Replace the policy keys by a signed statement",
    ...guard(["key:policy"]),
    request: {
      body: {
        required: true,
        description: `A compact JWS of type ${KEY_STATEMENT_TYPE} over {tenant, replaces, policyKeys}.`,
        content: { "application/jose": { schema: z.string() } },
      },
    },
    responses: { 200: keySetAnswer, ...problems("bad_signature", "stale_statement", "invalid_statement") },
  }),
  async (c) => {
    const current = await objectOf(c).policyKeys();
    const verified = await verifyPolicy((await c.req.text()).trim(), current.policyKeys, KEY_STATEMENT_TYPE);
    if (!verified.ok) return problem("bad_signature", verified.message);
    const statement = await z
      .strictObject({ tenant: z.literal(c.get("tenant").id), replaces: z.string(), policyKeys: PolicyKeys })
      .safeParseAsync(verified.payload);
    if (!statement.success) return faultsProblem("invalid_statement", "payload", statement.error);
    // The object compares `replaces` with its set; this ties it to the set that the signature was checked against.
    const replaces = statement.data.replaces === current.keySetId ? current.keySetId : "";
    return replace(c, statement.data.policyKeys, replaces);
  },
);

policyKeys.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/policy-keys/recovery",
    operationId: "recoverPolicyKeys",
    summary: "Replace the policy keys of a tenant that lost them",
    ...guard(["operator"]),
    request: { body: jsonBody(z.strictObject({ policyKeys: PolicyKeys })) },
    responses: { 200: keySetAnswer, ...problems() },
  }),
  (c) => replace(c, c.req.valid("json").policyKeys, undefined),
);

async function replace(c: Context<Api>, keys: JWK[], replaces: string | undefined): Promise<KeySetAnswer | Problem> {
  const replaced = objectOf(c).replacePolicyKeys(await withKeyIds(keys), replaces, c.get("by"));
  return (await refusalOf(c, replaced)) ?? answerKeySet(c);
}

async function answerKeySet(c: Context<Api>): Promise<KeySetAnswer | Problem> {
  return c.json(await objectOf(c).policyKeys(), 200);
}
