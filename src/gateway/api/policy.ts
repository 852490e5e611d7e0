import { createRoute, z } from "@hono/zod-openapi";
import type { Context, TypedResponse } from "hono";
import { base64url, decodeJwt } from "jose";
import { diffPolicies } from "../../policy/diff.ts";
import { MAX_POLICY_BYTES, type Policy, policySchema } from "../../policy/schema.ts";
import { type Problem, problem } from "../problem.ts";
import { checkPolicy } from "../tenants/policy-check.ts";
import { withUpload } from "../tenants/tenant.ts";
import type { StoredPolicy } from "../tenants/tenant-store.ts";
import { MAX_JWS_BYTES } from "./body.ts";
import { objectOf, refusalOf } from "./change.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, isoTime, jsonAnswer, problems } from "./router.ts";
import { PageLimit, Time } from "./schemas.ts";

export const policy = createRouter();

const Version = z.coerce.number().int().min(1);
const SignedPolicy = z
  .object({
    version: z.int(),
    policy: z.record(z.string(), z.unknown()).describe("The payload as it was signed, without defaults."),
    jws: z.string(),
  })
  .openapi("SignedPolicy");
type PolicyAnswer = TypedResponse<{ version: number; policy: Record<string, never>; jws: string }, 200, "json">;

policy.openapi(
  createRoute({
    method: "put",
    path: "/v1/tenants/{tenant}/policy",
    operationId: "publishPolicy",
    summary: "Publish a policy",
    ...guard(["key:policy"], { maxBodyBytes: MAX_JWS_BYTES }),
    request: {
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
    const { compiled, signer } = checked;
    const { version } = compiled;
    const refusal = await withUpload({ objectId: c.get("tenant").objectId, jws, compiled }, () =>
      refusalOf(c, objectOf(c).publish({ version, jws, signer }, keySetId, c.get("by"))),
    );
    return refusal ?? c.json({ version }, 200);
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy",
    operationId: "getPolicy",
    summary: "Read the newest policy",
    ...guard(["key:policy", "key:audit"]),
    responses: { 200: jsonAnswer("The policy.", SignedPolicy), ...problems("not_found") },
  }),
  async (c) => {
    const stored = await objectOf(c).policy();
    return stored ? answerPolicy(c, stored) : problem("not_found", "The tenant has published no policy yet.");
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy/versions",
    operationId: "listPolicyVersions",
    summary: "List policy versions, newest first",
    ...guard(["key:policy", "key:audit"]),
    request: { query: z.object({ cursor: Version.optional(), limit: PageLimit }) },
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
    request: { params: z.object({ version: Version }) },
    responses: { 200: jsonAnswer("The policy.", SignedPolicy), ...problems("not_found") },
  }),
  async (c) => {
    const { version } = c.req.valid("param");
    const stored = await objectOf(c).policy(version);
    return stored ? answerPolicy(c, stored) : noSuchVersion(version);
  },
);

policy.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/policy/diff",
    operationId: "diffPolicyVersions",
    summary: "Compare two policy versions",
    ...guard(["key:policy", "key:audit"]),
    request: { query: z.object({ from: Version, to: Version }) },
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
    const [before, after] = await Promise.all([parsedPolicy(c, from), parsedPolicy(c, to)]);
    if (!before || !after) return noSuchVersion(before ? to : from);
    return c.json({ from, to, changes: diffPolicies(before, after) }, 200);
  },
);

/** The payload was parsed as JSON when it was published, so its text can go into the answer as it is. */
function answerPolicy(c: Context<Api>, { version, jws }: StoredPolicy): PolicyAnswer {
  const payload = new TextDecoder().decode(base64url.decode(jws.split(".")[1] ?? ""));
  const text = `{"version":${version},"policy":${payload},"jws":${JSON.stringify(jws)}}`;
  return c.body(text, 200, { "content-type": "application/json" }) as unknown as PolicyAnswer;
}

/** A version never changes, and one side of a diff is usually the one that this isolate holds. */
async function parsedPolicy(c: Context<Api>, version: number): Promise<Policy | undefined> {
  const held = c.get("tenant").latest?.compiled;
  if (held?.version === version) return held.source;
  const stored = await objectOf(c).policy(version);
  return stored && policySchema.parse(decodeJwt(stored.jws));
}

function noSuchVersion(version: number): Problem {
  return problem("not_found", `There is no policy version ${version}.`);
}
