import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { advice } from "../../policy/reasons.ts";
import { INTERVAL_MS } from "../audit/counts.ts";
import { clip, FILTER_FIELDS, type FilterField } from "../audit/event.ts";
import { flushTenant } from "../audit/queue.ts";
import { retentionCutoff } from "../audit/retention.ts";
import { auditObject } from "../audit/stubs.ts";
import type { TrailPage, TrailQuery } from "../audit/trail.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, isoTime, jsonAnswer, problems } from "./router.ts";
import { Time } from "./schemas.ts";

export const audit = createRouter();

const MAX_PAGE = 1000;
const EXPORT_PAGE = 2000;
const DEFAULT_INTERVALS = 60;

const text = z.string().optional();
const Moment = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const Range = { since: Moment.describe("From this time on."), until: Moment.describe("Before this time.") };

// Strict, because a mistyped filter that was ignored would pass for an answer.
const Selection = z.strictObject({
  ...(Object.fromEntries(FILTER_FIELDS.map((field) => [field, text])) as Record<FilterField, typeof text>),
  decision: z.enum(["allow", "deny"]).optional(),
  ...Range,
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "Pass a cursor, or an event's id")
    .transform(Number)
    .optional()
    .describe("Continues after this cursor or event id."),
});

const Event = z
  .object({
    id: z.string(),
    time: Time,
    kind: z.string().describe('"decision", or the kind of change.'),
    tenant: z.string(),
    subject: z.string().nullable(),
    tool: z.string().nullable(),
    decision: z.enum(["allow", "deny"]),
    reason: z.string(),
    policyVersion: z.int().nullable(),
    ...{ requestId: text, issuer: text, actor: text, app: text, upstream: text, method: text, resource: text },
    ...{ prompt: text, rule: text, detail: text, approvalId: text, by: text },
    outcome: z.union([z.string(), z.int()]).optional(),
    durationMs: z.int().optional(),
    advice: text.describe("For a refusal: the change that would allow the request."),
  })
  .openapi("AuditEvent");

audit.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/audit",
    operationId: "listAuditEvents",
    summary: "Read a page of the audit trail",
    ...guard(["key:audit"]),
    request: {
      query: Selection.extend({
        order: z.enum(["desc", "asc"]).default("desc").describe("Newest or oldest first."),
        limit: z.coerce.number().int().min(1).max(MAX_PAGE).default(100),
      }),
    },
    responses: {
      200: jsonAnswer(
        "Go on while there is a `cursor`, even after a short page.",
        z.object({ events: z.array(Event), cursor: z.string().optional() }),
      ),
      ...problems(),
    },
  }),
  async (c) => {
    const { order, limit, ...selection } = c.req.valid("query");
    const trail = await currentTrail(c);
    const page: TrailPage = await trail.page({ ...toQuery(c, selection), order, limit });
    return c.json({ events: page.events.map(present), cursor: page.cursor?.toString() }, 200);
  },
);

audit.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/audit/export",
    operationId: "exportAuditEvents",
    summary: "Export the audit trail",
    ...guard(["key:audit"]),
    request: { query: Selection },
    responses: {
      200: {
        description: "One event a line, oldest first. If it breaks off, resume with the last id as `cursor`.",
        content: { "application/x-ndjson": { schema: z.string() } },
      },
      ...problems(),
    },
  }),
  async (c) => {
    const selection = toQuery(c, c.req.valid("query"));
    // Ending at the present keeps the export of a busy tenant finite.
    const query: TrailQuery = {
      ...selection,
      until: Math.min(selection.until, Date.now() + 1),
      order: "asc",
      limit: EXPORT_PAGE,
    };
    const trail = await currentTrail(c);
    const first: TrailPage = await trail.page(query);
    async function* chunks(): AsyncGenerator<Uint8Array> {
      for (let page = first; ; page = await trail.page({ ...query, cursor: page.cursor })) {
        // The reader chooses how long an export takes.
        if (await c.var.readmit()) throw new Error("The export was cut off: its key is no longer accepted");
        const lines = page.events.map((event) => `${JSON.stringify(present(event))}\n`);
        if (lines.length > 0) yield new TextEncoder().encode(lines.join(""));
        if (page.cursor === undefined) return;
      }
    }
    const body = (ReadableStream as unknown as { from(source: AsyncIterable<Uint8Array>): ReadableStream }).from(
      chunks(),
    );
    return c.body(body, 200, { "content-type": "application/x-ndjson" }) as never;
  },
);

audit.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/audit/counts",
    operationId: "countAuditEvents",
    summary: "Count allowed and denied requests per tool over time",
    description: `Without \`since\`, the last ${DEFAULT_INTERVALS} intervals.`,
    ...guard(["key:audit"]),
    request: {
      query: z.strictObject({
        interval: z.enum(["minute", "hour", "day"]).default("hour"),
        by: z.enum(["tool", "time"]).default("tool").describe('"time" gives one row an interval, for all tools.'),
        upstream: text,
        tool: text,
        ...Range,
      }),
    },
    responses: {
      200: jsonAnswer(
        "Oldest first, without empty intervals. `tool` is null for requests other than tool calls.",
        z.object({
          interval: z.string(),
          counts: z.array(
            z.object({
              time: Time,
              upstream: z.string(),
              tool: z.string().nullable(),
              allowed: z.int(),
              denied: z.int(),
            }),
          ),
          truncated: z.boolean().describe("There are more than 10,000 rows. Narrow the range or widen the interval."),
        }),
      ),
      ...problems(),
    },
  }),
  async (c) => {
    const { interval, by, upstream, tool, until = Date.now() + 1, ...range } = c.req.valid("query");
    const since = Math.max(range.since ?? until - DEFAULT_INTERVALS * INTERVAL_MS[interval], cutoff(c));
    const trail = await currentTrail(c);
    const { counts, truncated } = await trail.counts({
      interval,
      by,
      since,
      until,
      upstream: clip(upstream),
      tool: clip(tool),
    });
    const rows = counts.map(({ start, ...count }) => ({ time: isoTime(start), ...count, tool: count.tool || null }));
    return c.json({ interval, counts: rows, truncated }, 200);
  },
);

async function currentTrail(c: Context<Api>): Promise<ReturnType<typeof auditObject>> {
  await flushTenant(c.env.env, c.var.tenant.objectId);
  return auditObject(c.env.env, c.var.tenant);
}

/** Events are deleted only once an hour, so reads apply the retention too. */
function cutoff(c: Context<Api>): number {
  const policy = c.var.tenant.latest?.compiled?.source;
  return policy ? retentionCutoff(policy) : 0;
}

function toQuery(c: Context<Api>, selection: z.output<typeof Selection>): Omit<TrailQuery, "order" | "limit"> {
  const { since = 0, until = Number.MAX_SAFE_INTEGER, cursor } = selection;
  const filters = Object.fromEntries(FILTER_FIELDS.map((field) => [field, clip(selection[field])]));
  return { filters, since: Math.max(since, cutoff(c)), until, cursor };
}

/** Every event has the same few fields, null where they do not apply. */
function present(stored: TrailPage["events"][number]): z.infer<typeof Event> {
  const event = stored as z.infer<typeof Event>;
  const isRefusal = stored.kind === "decision" && stored.decision === "deny";
  return {
    ...event,
    subject: event.subject ?? null,
    tool: event.tool ?? null,
    policyVersion: event.policyVersion ?? null,
    advice: isRefusal ? advice({ ...stored, reason: event.reason }) : undefined,
  };
}
