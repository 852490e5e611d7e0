import type { Tenant } from "./tenant.ts";

const PURPOSE = "tenant-secret";

/** Opened values live as long as the state that they came from. */
const opened = new WeakMap<Tenant, Map<string, string>>();

export function sealSecret(tenant: Tenant, name: string, value: string): Promise<string> {
  return tenant.keyring.seal(PURPOSE, name, value);
}

/** A stored secret, from the tenant's cached state: no object is called. */
export async function readSecret(tenant: Tenant, name: string): Promise<string | undefined> {
  const known = opened.get(tenant)?.get(name);
  if (known !== undefined) return known;
  const sealed = tenant.sealedSecrets.get(name);
  const value = sealed && (await tenant.keyring.open(PURPOSE, name, sealed));
  if (value !== undefined) opened.set(tenant, (opened.get(tenant) ?? new Map()).set(name, value));
  return value;
}
