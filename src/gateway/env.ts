import type { AuditObject } from "./audit/audit-object.ts";
import type { AuditInboxObject } from "./audit/inbox-object.ts";
import type { DirectoryObject } from "./tenants/directory-object.ts";
import type { TenantObject } from "./tenants/tenant-object.ts";
import type { UserObject } from "./tenants/user-object.ts";

/** The variables and secrets of a deployment, as given. `config.ts` checks them. */
export interface Settings {
  GATEWAY_URL?: string;
  SANDBOX_URL?: string;
  ALLOW_PRIVATE_UPSTREAMS?: string;
  GATEWAY_SECRET?: string;
  GATEWAY_SECRET_PREVIOUS?: string;
  OPERATOR_TOKEN?: string;
}

export interface Env extends Settings {
  DIRECTORY: DurableObjectNamespace<DirectoryObject>;
  TENANT: DurableObjectNamespace<TenantObject>;
  AUDIT: DurableObjectNamespace<AuditObject>;
  AUDIT_INBOX: DurableObjectNamespace<AuditInboxObject>;
  USER: DurableObjectNamespace<UserObject>;
}
