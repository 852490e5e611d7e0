import type { Tenant } from "../tenants/tenant.ts";

/** An id is its user's name, sealed with a fresh nonce. So it leads to the user's object, and a made-up one to none. */
export function newApprovalId(tenant: Tenant, user: string): Promise<string> {
  return tenant.keyring.seal("approval", tenant.objectId, user).then((sealed) => `apr_${sealed}`);
}

export async function userOfApproval(tenant: Tenant, id: string): Promise<string | undefined> {
  return id.startsWith("apr_") ? tenant.keyring.open("approval", tenant.objectId, id.slice("apr_".length)) : undefined;
}
