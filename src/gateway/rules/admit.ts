import type { Allowed, Decision } from "../../policy/decide.ts";
import { auditObject } from "../audit/stubs.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import { logFailure } from "../log.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { userObject } from "../tenants/user-stub.ts";
import { withDeadline } from "../waiting.ts";
import { newApprovalId } from "./approval-id.ts";
import type { ApprovalRequest } from "./approval-store.ts";
import { fingerprint } from "./fingerprint.ts";

const MAX_APPROVAL_ARGUMENT_BYTES = 256 * 1024;

export interface Call {
  upstream: string;
  tool: string;
  /** The exact text of the arguments, without duplicate keys. */
  argumentsJson: string;
  /** Present when the request has `inputResponses` or `requestState`. */
  continuation?: { requestState?: string | undefined } | undefined;
}

/** Takes the counts and the approval that an allowed call needs: all of them, or none. */
export async function admit(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  call: Call,
  allowed: Allowed,
): Promise<Decision> {
  const rule = approvalRule(tenant, call);
  if (allowed.approval && new TextEncoder().encode(call.argumentsJson).length > MAX_APPROVAL_ARGUMENT_BYTES) {
    return { allow: false, reason: "approval_too_large", rule };
  }
  try {
    const decision = await withDeadline<Decision>(
      userObject(gateway.env, tenant, caller.user).admission.admit({
        upstream: call.upstream,
        limits: allowed.limits,
        approval: allowed.approval ? await approvalRequest(tenant, caller, call) : undefined,
        pass: call.continuation && (await passFor(tenant, caller, call, call.continuation.requestState)),
      }),
    );
    if (decision.reason !== "approval_required") return decision;
    const { approvalId, expiresAt } = decision.data as { approvalId: string; expiresAt: number };
    await withDeadline(auditObject(gateway.env, tenant).addPendingApproval(approvalId, expiresAt));
    return { ...decision, rule, data: { approvalId } };
  } catch (error) {
    logFailure("rules_unavailable", error, { tenant: tenant.id });
    return { allow: false, reason: "rules_unavailable" };
  }
}

/** The upstream answered an admitted call with `input_required`: its retry passes once, uncounted and unasked. */
export async function allowContinuation(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  call: Call,
  requestState: string | undefined,
): Promise<void> {
  try {
    const pass = await passFor(tenant, caller, call, requestState);
    await withDeadline(userObject(gateway.env, tenant, caller.user).admission.issuePass(pass));
  } catch (error) {
    // The retry will be judged as a new call, which is no reason to withhold the upstream's answer.
    logFailure("rules_unavailable", error, { tenant: tenant.id });
  }
}

async function approvalRequest(tenant: Tenant, caller: Caller, call: Call): Promise<ApprovalRequest> {
  const { upstream, tool, argumentsJson } = call;
  const { subject, issuer, actor, app } = caller;
  return {
    id: await newApprovalId(tenant, caller.user),
    // The user is told which app asks, so no other app may spend the answer.
    fingerprint: await fingerprint([upstream, tool, app], argumentsJson),
    call: { subject, issuer, actor, app, upstream, tool, argumentsJson },
  };
}

/** A pass earned while the tool needed no approval is worthless once it does. */
function passFor(tenant: Tenant, caller: Caller, call: Call, requestState: string | undefined): Promise<string> {
  const needsApproval = approvalRule(tenant, call) !== undefined;
  return fingerprint([call.upstream, call.tool, caller.app, needsApproval, requestState], call.argumentsJson);
}

function approvalRule(tenant: Tenant, { upstream, tool }: Call): string | undefined {
  const rules = tenant.latest?.compiled?.upstreams.get(upstream)?.tools.matching(tool);
  return rules?.find(({ source }) => source.approval)?.pattern;
}
