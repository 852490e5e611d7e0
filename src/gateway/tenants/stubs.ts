import type { Env } from "../env.ts";
import type { DirectoryObject } from "./directory-object.ts";
import type { TenantObject } from "./tenant-object.ts";

// A stub belongs to the request that made it and is useless after an error, so none is ever kept.

export function directoryObject(env: Env): DurableObjectStub<DirectoryObject> {
  return env.DIRECTORY.getByName("directory");
}

export function tenantObject(env: Env, tenant: { objectId: string }): DurableObjectStub<TenantObject> {
  return env.TENANT.get(env.TENANT.idFromString(tenant.objectId));
}
