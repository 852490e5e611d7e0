import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { decodeJwt } from "jose";
import { diffPolicies } from "../../policy/diff.ts";
import { MAX_POLICY_BYTES, policySchema } from "../../policy/schema.ts";
import { type Problem, problem } from "../problem.ts";
import { checkPolicy } from "../tenants/policy-check.ts";
import { rememberUpload } from "../tenants/tenant.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, isoTime, jsonAnswer, problems, TenantParams } from "./router.ts";
import { PageLimit, Time } from "./schemas.ts";

export const policy = createRouter();

/** The payload in base64, and room for the header and the signature. */
const MAX_JWS_BYTES = Math.ceil((MAX_POLICY_BYTES * 4) / 3) + 1024;

const Version = z.coerce.number().int().min(1);
const SignedPolicy = z
  .object({
    version: z.int(),
    policy: z.record(z.string(), z.unknown()).describe("The payload as it was signed, without defaults."),
    jws: z.string(),
  })
  .openapi("SignedPolicy");

policy.openapi(
  createRoute({
    method: "put",
    path: "/v1/tenants/{tenant}/policy",
    operationId: "publishPolicy",
    summary: "Publish a policy",
    ...guard(["key:policy"], { maxBodyBytes: MAX_JWS_BYTES }),
    request: {
      params: TenantParams,
      body: {
        required: true,
        description: `A compact JWS with a payload of at most ${MAX_POLICY_BYTES / 1024} KiB.`,
        content: { "application/jose": { schema: z.string() } },
      },
    },
    responses: {
      200: jsonAnswer("It holds everywhere within 10 s.", z.object({ version: z.int() })),
      ...problems("bad_signature", "version_not_newer", "stale_statement", "invalid_policy"),
    },
  }),
  async (c) => {
    const jws = (await c.req.text()).trim();
    const { policyKeys, keySetId } = await objectOf(c).policyKeys();
    const checked = await checkPolicy(jws, policyKeys, c.get("tenant").id, c.env.config, { mustBeUnexpired: true });
    if (!checked.ok) return problem(checked.code, checked.detail, { faults: checked.faults });
    rememberUpload(c.get("tenant"), jws, checked.compiled);
    const { version } = checked.compiled;
    const published = objectOf(c).publish({ version, jws, signer: checked.signer }, keySetId, c.get("by"));
    return (await refusalOf(c, published)) ?? c.json({ version }, 200);
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy",
    operationId: "getPolicy",
    summary: "Read the newest policy",
    ...guard(["key:policy", "key:audit"]),
    request: { params: TenantParams },
    responses: { 200: jsonAnswer("The policy.", SignedPolicy), ...problems("not_found") },
  }),
  async (c) => {
    const found = await readPolicy(c);
    return found ? c.json(found, 200) : problem("not_found", "The tenant has published no policy yet.");
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy/versions",
    operationId: "listPolicyVersions",
    summary: "List policy versions, newest first",
    ...guard(["key:policy", "key:audit"]),
    request: { params: TenantParams, query: z.object({ cursor: Version.optional(), limit: PageLimit }) },
    responses: {
      200: jsonAnswer(
        "A page of versions.",
        z.object({
          versions: z.array(
            z.object({ version: z.int(), publishedAt: Time, publishedBy: z.string(), kid: z.string() }),
          ),
          cursor: z.string().optional(),
        }),
      ),
      ...problems(),
    },
  }),
  async (c) => {
    const { cursor, limit } = c.req.valid("query");
    const rows = await objectOf(c).policyVersions(cursor, limit + 1);
    const versions = rows.slice(0, limit).map((row) => ({ ...row, publishedAt: isoTime(row.publishedAt) }));
    return c.json({ versions, cursor: rows.length > limit ? String(versions.at(-1)?.version) : undefined }, 200);
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy/versions/{version}",
    operationId: "getPolicyVersion",
    summary: "Read one policy version",
    ...guard(["key:policy", "key:audit"]),
    request: { params: TenantParams.extend({ version: Version }) },
    responses: { 200: jsonAnswer("The policy.", SignedPolicy), ...problems("not_found") },
  }),
  async (c) => {
    const { version } = c.req.valid("param");
    const found = await readPolicy(c, version);
    return found ? c.json(found, 200) : noSuchVersion(version);
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy/diff",
    operationId: "diffPolicyVersions",
    summary: "Compare two policy versions",
    ...guard(["key:policy", "key:audit"]),
    request: { params: TenantParams, query: z.object({ from: Version, to: Version }) },
    responses: {
      200: jsonAnswer(
        "What `to` changes. `widens` marks a change that can allow more.",
        z.object({
          from: z.int(),
          to: z.int(),
          changes: z.array(
            z.object({
              path: z.array(z.union([z.string(), z.int()])),
              before: z.unknown().optional(),
              after: z.unknown().optional(),
              widens: z.boolean(),
            }),
          ),
        }),
      ),
      ...problems("not_found"),
    },
  }),
  async (c) => {
    const { from, to } = c.req.valid("query");
    const [before, after] = await Promise.all([readPolicy(c, from), readPolicy(c, to)]);
    if (!before || !after) return noSuchVersion(before ? to : from);
    const changes = diffPolicies(policySchema.parse(before.policy), policySchema.parse(after.policy));
    return c.json({ from, to, changes }, 200);
  },
);

async function readPolicy(c: Context<Api>, version?: number): Promise<z.infer<typeof SignedPolicy> | undefined> {
  const stored = await objectOf(c).policy(version);
  return stored && { version: stored.version, policy: decodeJwt(stored.jws), jws: stored.jws };
}

function noSuchVersion(version: number): Problem {
  return problem("not_found", `There is no policy version ${version}.`);
}
