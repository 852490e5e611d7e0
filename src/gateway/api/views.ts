import { createRoute, z } from "@hono/zod-openapi";
import { sandboxUrlFor } from "../../../sandbox-origin/view-url.ts";
import type { CompiledPolicy } from "../../policy/compile.ts";
import { decideUpstream, findApp } from "../../policy/decide.ts";
import { mintToken, newTokenContent, type TokenContent } from "../auth/tokens.ts";
import { sha256 } from "../bytes.ts";
import { type Problem, problem } from "../problem.ts";
import { relayUrl } from "../relay-url.ts";
import { guard } from "./guard.ts";
import { createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Claims, Subject, Time, TtlSeconds } from "./schemas.ts";

export const views = createRouter();

const ViewRequest = z
  .strictObject({
    upstream: z.string().max(64).optional(),
    resourceUri: z.string().max(2048).optional(),
    app: z.string().max(64).optional().describe("For inline HTML, in place of upstream and resourceUri."),
    session: z
      .string()
      .regex(/^[\x21-\x7e]{1,6000}$/)
      .optional()
      .describe("The Mcp-Session-Id of the opening call."),
    key: z.string().min(1).max(256).optional().describe("Tells apart lasting origins of one user and resource."),
    subject: Subject.optional(),
    claims: Claims.optional(),
    ttlSeconds: TtlSeconds.optional(),
  })
  .refine(
    ({ app, upstream, resourceUri }) =>
      app === undefined ? upstream !== undefined && resourceUri !== undefined : (upstream ?? resourceUri) === undefined,
    'Give "upstream" and "resourceUri", or else "app"',
  );

const View = z.object({
  app: z.string(),
  sandboxUrl: z.url(),
  mcpUrl: z.url().optional(),
  permissions: z.array(z.string()).describe("The most that the host should delegate to the sandbox's frame."),
  token: z.string(),
  expiresAt: Time,
});

views.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/views",
    operationId: "openView",
    summary: "Open a view of an app",
    description: "`subject` is required with an API key. It and `claims` are refused with a token.",
    ...guard(["host", "key:tokens"]),
    request: { body: jsonBody(ViewRequest) },
    responses: {
      200: jsonAnswer("The view's token expires no later than the one that opened it.", View),
      ...problems("no_policy", "upstream_not_allowed", "app_not_allowed"),
    },
  }),
  async (c) => {
    const request = c.req.valid("json");
    const { subject, claims, ttlSeconds, resourceUri, session } = request;
    const tenant = c.get("tenant");
    const caller = c.get("caller");
    if (caller && (subject ?? claims) !== undefined) {
      return problem("invalid_request", 'A token opens views for its own user: leave out "subject" and "claims".');
    }
    const opener =
      caller ?? (subject && newTokenContent(tenant, c.get("apiKey"), { subject, claims, ttlSeconds, actor: "host" }));
    if (!opener) return problem("invalid_request", 'With an API key, "subject" must name the user.');
    if (!tenant.policy) return problem("no_policy", "Publish a policy, or a new one if the last has expired.");

    const entry = chooseEntry(tenant.policy, opener, request);
    if (entry instanceof Response) return entry;
    const { app, upstream } = entry;
    const expiresAt = ttlSeconds ? Math.min(opener.expiresAt, Date.now() + ttlSeconds * 1000) : opener.expiresAt;
    const token = await mintToken(c.env, tenant, {
      subject: opener.subject,
      claims: opener.claims,
      issuedAt: opener.issuedAt,
      mintedBy: opener.mintedBy,
      actor: "app",
      app,
      upstreams: upstream === undefined ? [] : [upstream],
      session,
      expiresAt,
    });
    // Not under the gateway secret, whose rotation would move every app away from what it has stored.
    const key =
      resourceUri &&
      (await sha256(JSON.stringify([tenant.objectId, opener.subject, upstream, resourceUri, request.key])));
    const sandboxUrl = await sandboxUrlFor(c.env, tenant, { app, key, expiresAt });
    const mcpUrl = upstream && relayUrl(c.env.config, tenant.id, upstream);
    const permissions = tenant.policy.apps.get(app)?.source.permissions ?? [];
    return c.json({ app, sandboxUrl, mcpUrl, permissions, token, expiresAt: isoTime(expiresAt) }, 200);
  },
);

/** The policy's entry for the view, or the refusal. */
function chooseEntry(
  policy: CompiledPolicy,
  opener: TokenContent,
  request: z.infer<typeof ViewRequest>,
): { app: string; upstream: string | undefined } | Problem {
  const inline = request.app === undefined ? undefined : policy.apps.get(request.app)?.source;
  if (request.app !== undefined && inline?.ui.length !== 0) {
    return problem(
      "app_not_allowed",
      `The policy has no entry ${JSON.stringify(request.app)} without "ui" under "apps".`,
    );
  }
  const upstream = request.upstream ?? inline?.upstream;
  if (upstream !== undefined && !decideUpstream(policy, opener, upstream).allow) {
    return problem(
      "upstream_not_allowed",
      `The policy or the token does not list the upstream ${JSON.stringify(upstream)}.`,
    );
  }
  const app = request.app ?? findApp(policy, upstream ?? "", request.resourceUri ?? "");
  if (app !== undefined) return { app, upstream };
  return problem(
    "app_not_allowed",
    `No entry under "apps" has a "ui" pattern for ${JSON.stringify(request.resourceUri)}.`,
  );
}
