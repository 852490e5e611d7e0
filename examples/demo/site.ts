import { Hono } from "hono";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { type Bundle, bundle } from "./bundle.ts";
import type { Example, RunningExample } from "./example.ts";
import { layout } from "./layout.ts";
import type { AuditEvent, DemoTenant } from "./tenant.ts";
import type { PolicyState, TrailEntry } from "./wire.ts";

export type Started = Example & RunningExample;

const PolicyChange = z.object({ strict: z.boolean() });

/** Publishes the first policy, and returns the demo host's pages and routes. It has no sign-in: keep it on loopback. */
export async function createSite(origin: string, tenant: DemoTenant, examples: Started[]): Promise<Hono> {
  const publish = async (strict: boolean): Promise<PolicyState> => {
    const parts = examples.map((example) => example.policy(strict));
    const upstreams = Object.assign({}, ...parts.map((part) => part.upstreams));
    const apps = Object.assign({}, ...parts.map((part) => part.apps));
    const hostOrigins = [origin, origin.replace("127.0.0.1", "localhost")];
    return { strict, version: await tenant.publish({ hostOrigins, upstreams, apps }) };
  };
  let policy = await publish(false);

  const site = new Hono()
    .use(csrf())
    .onError((error, context) =>
      error instanceof HTTPException ? error.getResponse() : context.text(error.message, 500),
    )
    .get("/", (context) => context.redirect(`/${examples[0]?.id}`))
    .post("/token", async (context) => context.json(await tenant.token("host")))
    .post("/policy", async (context) => {
      const change = PolicyChange.safeParse(await context.req.json());
      if (!change.success) return context.text(z.prettifyError(change.error), 400);
      policy = await publish(change.data.strict);
      return context.json(policy);
    });

  for (const example of examples) {
    const upstreams = Object.keys(example.policy(false).upstreams ?? {});
    let bundling: Promise<Bundle> | undefined;
    const page = (): Promise<Bundle> => (bundling ??= bundle(example.page));
    site
      .basePath(`/${example.id}`)
      .get("/", (context) => {
        const servedAt = new Date().toISOString();
        const config = { gatewayUrl: tenant.gatewayUrl, tenant: tenant.id, example: example.id, servedAt };
        return context.html(layout({ example, examples, config, policy }));
      })
      .get("/page.js", async (context) => context.body((await page()).js, 200, { "content-type": "text/javascript" }))
      .get("/page.css", async (context) => context.body((await page()).css, 200, { "content-type": "text/css" }))
      .get("/trail", async (context) => {
        const events = await tenant.trail(context.req.query("since") ?? "");
        return context.json(events.filter(({ upstream = "" }) => upstreams.includes(upstream)).map(trailEntry));
      })
      .route("/", example.routes ?? new Hono());
  }
  return site;
}

function trailEntry({ id, method, tool, resource, actor, decision, reason, policyVersion }: AuditEvent): TrailEntry {
  const allowed = decision === "allow";
  return {
    id,
    place: "relay",
    allowed,
    what: tool ?? resource ?? method ?? "",
    detail: `from the ${actor} · ${allowed ? `policy ${policyVersion}` : reason}`,
  };
}
