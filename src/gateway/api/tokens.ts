import { createRoute, z } from "@hono/zod-openapi";
import { MAX_ISSUER_TOKEN_SECONDS, MAX_TOKEN_SECONDS, mintToken, newTokenContent } from "../auth/tokens.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Claims, Subject, Time, TtlSeconds } from "./schemas.ts";

export const tokens = createRouter();

/** A revocation is kept while a token from before it could still be alive. */
const KEEP_OWN_MS = (MAX_TOKEN_SECONDS + 60) * 1000;
const KEEP_ISSUERS_MS = (MAX_ISSUER_TOKEN_SECONDS + 60) * 1000;

const TokenRequest = z.strictObject({
  subject: Subject,
  actor: z.enum(["model", "host"]).default("model"),
  claims: Claims.optional(),
  upstreams: z
    .array(z.string().regex(/^[\w.-]{1,64}$/))
    .max(50)
    .optional()
    .describe("Narrows the token to these upstreams."),
  ttlSeconds: TtlSeconds.optional(),
});

tokens.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/tokens",
    operationId: "mintToken",
    summary: "Mint a user token",
    ...guard(["key:tokens"]),
    request: { body: jsonBody(TokenRequest) },
    responses: { 200: jsonAnswer("The token.", z.object({ token: z.string(), expiresAt: Time })), ...problems() },
  }),
  async (c) => {
    const tenant = c.get("tenant");
    const content = newTokenContent(tenant, c.get("apiKey"), c.req.valid("json"));
    return c.json({ token: await mintToken(c.env, tenant, content), expiresAt: isoTime(content.expiresAt) }, 200);
  },
);

tokens.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/revocations",
    operationId: "revokeUser",
    summary: "Revoke all tokens issued to a user so far, those of views included",
    ...guard(["key:tokens"]),
    request: {
      body: jsonBody(
        z.strictObject({
          subject: Subject,
          issuer: z.string().min(1).max(2048).optional().describe("For a user of one of the policy's issuers."),
        }),
      ),
    },
    responses: { 204: { description: "It holds everywhere within 10 s." }, ...problems("limit_reached") },
  }),
  async (c) => {
    const who = c.req.valid("json");
    const keepMs = who.issuer === undefined ? KEEP_OWN_MS : KEEP_ISSUERS_MS;
    return (await refusalOf(c, objectOf(c).revokeUser(who, keepMs, c.get("by")))) ?? c.body(null, 204);
  },
);
