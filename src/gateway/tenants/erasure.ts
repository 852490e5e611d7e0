import type { Env } from "../env.ts";
import { directoryObject } from "./stubs.ts";
import type { TenantStore } from "./tenant-store.ts";

const USERS_AT_ONCE = 20;
const USERS_PER_RUN = 500;
const RETRY_MS = 5_000;
/** Isolates learn of the deletion within 10 s, and a call that was running may report up to an hour later. */
const LATE_SWEEPS_MS = [15_000, 3_700_000];

/**
 * One run of a deleted tenant's erasure: its directory entry, user objects, trail and own tables, in that order.
 * Every step can be repeated, and an alarm is pending until the last. Gives whether the tables are gone.
 */
export async function eraseTenant(ctx: DurableObjectState, env: Env, store: TenantStore | undefined): Promise<boolean> {
  const objectId = ctx.id.toString();
  const { storage } = ctx;
  await storage.setAlarm(Date.now() + RETRY_MS);
  if (store) {
    await directoryObject(env).remove(store.record.id, objectId);
    if (!(await eraseUsers(env, store))) {
      await storage.setAlarm(Date.now());
      return false;
    }
  }
  await env.AUDIT.getByName(objectId).erase();

  const sweepsDone = store ? 0 : (storage.kv.get<number>("sweeps") ?? 0) + 1;
  const nextSweep = LATE_SWEEPS_MS[sweepsDone];
  await storage.deleteAll();
  if (nextSweep === undefined) {
    await storage.deleteAlarm();
  } else {
    storage.kv.put("sweeps", sweepsDone);
    await storage.setAlarm(Date.now() + nextSweep);
  }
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
