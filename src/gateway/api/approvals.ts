import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { auditObject } from "../audit/stubs.ts";
import type { Caller } from "../auth/caller.ts";
import { type Problem, problem } from "../problem.ts";
import { userOfApproval } from "../rules/approval-id.ts";
import { APPROVAL_STATUSES, type Approval } from "../rules/approval-store.ts";
import { userObject } from "../tenants/user-stub.ts";
import { guard } from "./guard.ts";
import { type Api, createRouter, isoTime, jsonAnswer, jsonBody, problems } from "./router.ts";
import { Time } from "./schemas.ts";

export const approvals = createRouter();

const PAGE = 50;
const MAX_WAIT_SECONDS = 60;
const READMIT_MS = 1000;

const ApprovalParams = z.object({ id: z.string() });

const ApprovalAnswer = z
  .object({
    id: z.string(),
    status: z.enum(APPROVAL_STATUSES),
    subject: z.string(),
    issuer: z.string().optional(),
    actor: z.enum(["model", "host", "app"]),
    app: z.string().optional(),
    upstream: z.string(),
    tool: z.string(),
    argumentsJson: z.string().describe("The arguments as they were sent, as text so that no digit is lost."),
    createdAt: Time,
    expiresAt: Time.describe("While pending, the end of the time to answer; once approved, of the time to call."),
  })
  .openapi("Approval");

approvals.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/approvals",
    operationId: "listApprovals",
    summary: "List pending approvals",
    description: "An API key gets every user's, and a token its own user's.",
    ...guard(["key:approvals", "host"]),
    request: {
      query: z.object({
        cursor: z
          .string()
          .regex(/^\d{1,15}$/)
          .optional(),
      }),
    },
    responses: {
      200: jsonAnswer("Oldest first.", z.object({ approvals: z.array(ApprovalAnswer), cursor: z.string().optional() })),
      ...problems(),
    },
  }),
  async (c) => {
    const { tenant, caller } = c.var;
    if (caller) {
      const own: Approval[] = await userObject(c.env.env, tenant, caller.user).approvals.pending();
      return c.json({ approvals: own.filter((approval) => reaches(caller, approval)).map(present) }, 200);
    }
    const listed = await auditObject(c.env.env, tenant).pendingApprovals(
      Number(c.req.valid("query").cursor ?? 0),
      PAGE,
    );
    const found = await Promise.all(listed.map(({ id }) => find(c, id)));
    const pending = found.flatMap((entry) => (entry?.approval.status === "pending" ? [present(entry.approval)] : []));
    return c.json({ approvals: pending, cursor: listed[PAGE - 1]?.serial.toString() }, 200);
  },
);

approvals.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/approvals/{id}",
    operationId: "getApproval",
    summary: "Read an approval, or wait for its answer",
    ...guard(["key:approvals", "host", "model"]),
    request: {
      params: ApprovalParams,
      query: z.object({
        wait: z.coerce
          .number()
          .min(0)
          .max(MAX_WAIT_SECONDS)
          .default(0)
          .describe("Seconds to wait while it is pending."),
      }),
    },
    responses: { 200: jsonAnswer("The approval.", ApprovalAnswer), ...problems("not_found") },
  }),
  async (c) => {
    const waitMs = c.req.valid("query").wait * 1000;
    const finding = find(c, c.req.valid("param").id, waitMs);
    const refusal = waitMs > 0 && (await refusalDuring(c, finding));
    if (refusal) return refusal;
    const found = await finding;
    return found ? c.json(present(found.approval), 200) : noSuchApproval();
  },
);

approvals.openapi(
  createRoute({
    method: "post",
    path: "/v1/tenants/{tenant}/approvals/{id}",
    operationId: "answerApproval",
    summary: "Approve or deny a call",
    description: "The first answer stands. Giving the same one again changes nothing.",
    ...guard(["key:approvals", "host"]),
    request: { params: ApprovalParams, body: jsonBody(z.strictObject({ approved: z.boolean() })) },
    responses: { 200: jsonAnswer("The approval.", ApprovalAnswer), ...problems("not_found", "conflict") },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    const { approved } = c.req.valid("json");
    const { tenant, by } = c.var;
    const found = await find(c, id);
    const audited = {
      id: tenant.id,
      objectId: tenant.objectId,
      latest: tenant.latest && { version: tenant.latest.version },
    };
    const approval: Approval | undefined =
      found &&
      (await userObject(c.env.env, tenant, found.user).approvals.answer(id, { approved, by, tenant: audited }));
    if (!approval) return noSuchApproval();
    c.env.ctx.waitUntil(auditObject(c.env.env, tenant).removePendingApproval(id));
    if (approval.status === (approved ? "approved" : "denied")) return c.json(present(approval), 200);
    return problem("conflict", `The approval is already ${approval.status}.`);
  },
);

/** Waits for `work`, checking the credential meanwhile and once more at its end. */
async function refusalDuring(c: Context<Api>, work: Promise<unknown>): Promise<Problem | undefined> {
  const ended = work.then(() => true);
  for (;;) {
    const hasEnded = await Promise.race([ended, scheduler.wait(READMIT_MS)]);
    const refusal = await c.var.readmit();
    if (refusal || hasEnded) return refusal;
  }
}

/** To a token, another user's approval does not exist. */
async function find(
  c: Context<Api>,
  id: string,
  waitMs = 0,
): Promise<{ user: string; approval: Approval } | undefined> {
  const { tenant, caller } = c.var;
  const user = await userOfApproval(tenant, id);
  if (user === undefined || (caller && caller.user !== user)) return undefined;
  const approval: Approval | undefined = await userObject(c.env.env, tenant, user).approvals.read(id, waitMs);
  return approval && reaches(caller, approval) ? { user, approval } : undefined;
}

function reaches(caller: Caller | undefined, { upstream }: Approval): boolean {
  return caller?.upstreams?.includes(upstream) ?? true;
}

function present(approval: Approval): z.infer<typeof ApprovalAnswer> {
  return { ...approval, createdAt: isoTime(approval.createdAt), expiresAt: isoTime(approval.expiresAt) };
}

function noSuchApproval(): Problem {
  return problem("not_found", "There is no such approval.");
}
