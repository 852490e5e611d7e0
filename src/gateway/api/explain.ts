import { createRoute, z } from "@hono/zod-openapi";
import { type CompiledPolicy, compilePolicy } from "../../policy/compile.ts";
import { type ExplainedCall, explain, principalOf, type ToolLookUp } from "../../policy/explain.ts";
import { parsePolicy } from "../../policy/parse.ts";
import { MAX_POLICY_BYTES } from "../../policy/schema.ts";
import { userOf } from "../auth/tokens.ts";
import type { Gateway } from "../context.ts";
import { problem } from "../problem.ts";
import type { Tool } from "../relay/catalog.ts";
import { asRelayError, RelayError } from "../relay/errors.ts";
import { Json } from "../relay/json.ts";
import { JsonFault } from "../relay/json-scanner.ts";
import { MAX_REQUEST_DEPTH } from "../relay/limits.ts";
import { lookUpTool } from "../relay/look-up.ts";
import { checkCase, exactArguments, shapeOf } from "../relay/request/arguments.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { guard } from "./guard.ts";
import { createRouter, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Claims, Subject } from "./schemas.ts";

export const explanations = createRouter();

const LOOK_UP_LIFETIME_MS = 60_000;

const name = z.string().max(2048);
const object = z.record(z.string(), z.unknown());

const ExplainRequest = z
  .strictObject({
    subject: Subject,
    issuer: name.optional(),
    claims: Claims.optional(),
    actor: z.enum(["model", "host", "app"]).optional().describe('By default "app" if `app` is given, else "model".'),
    app: name.optional(),
    upstreams: z.array(name).optional().describe("As in a token that is narrowed."),
    upstream: name,
    tool: name.optional(),
    arguments: object.optional(),
    definition: object.optional().describe("The tool's definition. Without it, the upstream is asked."),
    resource: name.optional(),
    prompt: name.optional(),
    policy: object.optional().describe("An unsigned draft, to use in place of the policy in force."),
  })
  .refine(
    ({ tool, resource, prompt }) => [tool, resource, prompt].filter((given) => given !== undefined).length <= 1,
    'Give at most one of "tool", "resource" and "prompt"',
  );

const Explanation = z
  .object({
    decision: z.enum(["allow", "deny"]),
    reason: z.string().describe("As in the audit trail."),
    policyVersion: z.int(),
    refusal: z.object({ reason: z.string(), message: z.string() }).optional().describe("What the caller is told."),
    advice: z.string().optional(),
    rules: z.array(
      z.object({
        path: z.array(z.union([z.string(), z.int()])),
        pattern: z.string(),
        deny: z.boolean().optional(),
        when: z.string().optional(),
        result: z.union([z.boolean(), z.string()]).optional().describe("What `when` gave, or its error."),
        limit: z.string().optional(),
        approval: z.boolean().optional(),
        pin: z.string().optional(),
      }),
    ),
    definition: z.enum(["given", "upstream", "assumed"]).optional(),
  })
  .openapi("Explanation");

explanations.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/explain",
    operationId: "explainCall",
    summary: "Explain what the relay would decide",
    description: "The tool is not called, and nothing is counted, spent or recorded.",
    ...guard(["key:policy", "key:audit"], { maxBodyBytes: 2 * MAX_POLICY_BYTES }),
    request: { body: jsonBody(ExplainRequest) },
    responses: {
      200: jsonAnswer("The decision and its rules.", Explanation),
      ...problems("no_policy", "invalid_policy"),
    },
  }),
  async (c) => {
    const { tenant } = c.var;
    const { policy: draft, ...call } = c.req.valid("json");
    const parsed = draft && parsePolicy(draft, c.env.config);
    if (parsed && !parsed.ok) return problem("invalid_policy", "The draft is invalid.", { faults: parsed.faults });
    const policy = parsed ? await compilePolicy(parsed.policy) : tenant.policy;
    if (!policy) return problem("no_policy", "Publish a policy, or send a draft.");

    let shape = shapeOf(call.definition?.inputSchema);
    const lookUp = liveLookUp(c.env, tenant, policy, call, (found) => (shape = found.shape));
    try {
      // From the text, as the relay reads them, so that large integers keep their digits.
      const args = exactArguments(Json.parse(await c.req.text(), MAX_REQUEST_DEPTH).root.get("arguments"));
      const checkArguments = (): void => checkCase(args, shape);
      return c.json(await explain(policy, { ...call, arguments: args, checkArguments }, lookUp), 200);
    } catch (thrown) {
      if (!(thrown instanceof RelayError || thrown instanceof JsonFault)) throw thrown;
      return problem("invalid_request", asRelayError(thrown).error.message);
    }
  },
);

/**
 * A draft is unsigned, so it must never choose where the gateway connects or what it sends there. It lends only its
 * tool rules, which say what to hash. An upstream that the signed policy lacks, or has elsewhere, is not asked.
 */
function liveLookUp(
  gateway: Gateway,
  tenant: Tenant,
  judged: CompiledPolicy,
  call: ExplainedCall,
  onFound: (tool: Tool) => void,
): ToolLookUp | undefined {
  const { policy } = tenant;
  const signed = policy?.upstreams.get(call.upstream);
  const drafted = judged.upstreams.get(call.upstream);
  if (!policy || !signed || signed.source.url !== drafted?.source.url) return undefined;

  const upstreams = new Map([[call.upstream, { ...signed, tools: drafted.tools }]]);
  // The relay caches what it has hashed by version, so a draft gets one that no policy can have.
  const asked = judged === policy ? tenant : { ...tenant, policy: { ...policy, upstreams, version: -Math.random() } };
  const now = Date.now();
  const user = userOf(call.subject, call.issuer);
  const caller = { ...principalOf(call), user, issuedAt: now, expiresAt: now + LOOK_UP_LIFETIME_MS };
  return (tool) =>
    lookUpTool(gateway, asked, caller, call.upstream, tool).then(
      (found) => {
        if (found) onFound(found);
        return found?.facts;
      },
      (thrown) => asRelayError(thrown).denial ?? { allow: false, reason: "listing_failed" },
    );
}
