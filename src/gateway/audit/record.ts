import type { Decision, Principal } from "../../policy/decide.ts";
import type { Gateway } from "../context.ts";
import type { Env } from "../env.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { clip } from "./event.ts";
import { commit } from "./queue.ts";
import { RunningEvent } from "./running.ts";

export interface JudgedRequest {
  requestId: string;
  upstream: string;
  method: string;
  tool?: string;
  resource?: string;
  prompt?: string;
}

/** Something done to a tenant's policy, keys, secrets or approvals. Names only: never a secret or an argument. */
export interface Change {
  /** What happened, such as "policy_published". */
  kind: string;
  /** `operator`, `key:<id>` or `user:<subject>`. */
  by: string;
  [field: string]: string | number | boolean | null | undefined | readonly string[];
}

export type AuditedTenant = Pick<Tenant, "id" | "objectId"> & { latest?: { version: number } | undefined };

let clock = { milliseconds: 0, text: "" };

/** Formatting a date costs as much as the rest of the line, and a busy isolate sees each millisecond many times. */
function timeText(milliseconds: number): string {
  if (clock.milliseconds !== milliseconds) clock = { milliseconds, text: new Date(milliseconds).toISOString() };
  return clock.text;
}

/** Logs a decision now, so that the line outlives a crash during the call. Finish the event once it is answered. */
export function recordDecision(
  gateway: Gateway,
  tenant: Tenant,
  caller: Principal,
  request: JudgedRequest,
  decision: Decision,
): RunningEvent {
  const decidedAt = Date.now();
  const denial = decision.allow ? undefined : decision;
  const line = JSON.stringify({
    time: timeText(decidedAt),
    kind: "decision",
    tenant: tenant.id,
    requestId: request.requestId,
    subject: clip(caller.subject),
    issuer: clip(caller.issuer),
    actor: caller.actor,
    app: caller.app,
    upstream: clip(request.upstream),
    method: clip(request.method),
    tool: clip(request.tool),
    resource: clip(request.resource),
    prompt: clip(request.prompt),
    decision: denial ? "deny" : "allow",
    reason: decision.reason ?? "allowed",
    rule: clip(denial?.rule),
    detail: clip(denial?.detail),
    approvalId: decision.data?.approvalId,
    policyVersion: tenant.latest?.version,
  });
  console.log(line);
  return new RunningEvent(gateway, tenant.objectId, line, decidedAt);
}

/** Commits a change to the trail. Await it before making the change, so that none takes effect unrecorded. */
export async function recordChange(env: Env, tenant: AuditedTenant, { kind, ...fields }: Change): Promise<void> {
  const event = {
    time: timeText(Date.now()),
    kind,
    tenant: tenant.id,
    decision: "allow",
    reason: kind,
    policyVersion: tenant.latest?.version,
    ...fields,
  };
  const line = JSON.stringify(event, (key, value) =>
    typeof value === "string" && key !== "approvalId" ? clip(value) : value,
  );
  await commit(env, tenant.objectId, line);
  console.log(line);
}
