import type { Env } from "../env.ts";
import type { AuditObject } from "./audit-object.ts";
import type { AuditInboxObject } from "./inbox-object.ts";

export function auditObject(env: Env, tenant: { objectId: string }): DurableObjectStub<AuditObject> {
  return env.AUDIT.getByName(tenant.objectId);
}

/** Object ids are random hexadecimal, so their last digit spreads tenants evenly over sixteen inboxes. */
export function inboxName(objectId: string): string {
  return objectId.slice(-1);
}

export function inboxObject(env: Env, objectId: string): DurableObjectStub<AuditInboxObject> {
  return env.AUDIT_INBOX.getByName(inboxName(objectId));
}
