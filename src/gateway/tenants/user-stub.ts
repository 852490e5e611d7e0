import type { Env } from "../env.ts";
import type { UserObject } from "./user-object.ts";

/** One user's object. Its name starts with the tenant's object id, so a new tenant of the same id starts empty. */
export function userObject(env: Env, tenant: { objectId: string }, user: string): DurableObjectStub<UserObject> {
  // The runtime keeps an object's name outside its storage, and only a short one, so the user goes in as a hash.
  const hash = env.USER.idFromName(`${tenant.objectId}/${user}`).toString();
  return env.USER.getByName(`${tenant.objectId}/${hash}`);
}
