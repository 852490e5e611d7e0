import { auditObject } from "../audit/stubs.ts";
import type { Env } from "../env.ts";
import { directoryObject } from "./stubs.ts";
import type { TenantStore } from "./tenant-store.ts";

const USERS_AT_ONCE = 20;
const USERS_PER_RUN = 500;
export const ERASURE_RETRY_MS = 5_000;

/**
 * One run of a deleted tenant's erasure: its directory entry, user objects, trail and own tables, in that order.
 * Every step can be repeated, and an alarm is pending until the last. Gives whether that was reached.
 */
export async function eraseTenant({ id, storage }: DurableObjectState, env: Env, store: TenantStore): Promise<boolean> {
  const objectId = id.toString();
  await storage.setAlarm(Date.now() + ERASURE_RETRY_MS);
  await directoryObject(env).remove(store.record.id, objectId);
  if (!(await eraseUsers(env, store))) {
    await storage.setAlarm(Date.now());
    return false;
  }
  await auditObject(env, { objectId }).erase();
  await storage.deleteAll();
  return true;
}

/** An erased user object cannot come back: it would have to register with the tenant first. */
async function eraseUsers(env: Env, store: TenantStore): Promise<boolean> {
  for (let erased = 0; erased < USERS_PER_RUN; erased += USERS_AT_ONCE) {
    const ids = store.userObjects(USERS_AT_ONCE);
    if (ids.length === 0) return true;
    await Promise.all(ids.map((id) => env.USER.get(env.USER.idFromString(id)).erase()));
    for (const id of ids) store.removeUserObject(id);
  }
  return false;
}
