import type { Env } from "../env.ts";
import type { UserObject } from "./user-object.ts";

/** One user's object. Its name starts with the tenant's object id, so a new tenant of the same id starts empty. */
export function userObject(env: Env, tenant: { objectId: string }, user: string): DurableObjectStub<UserObject> {
  return env.USER.getByName(`${tenant.objectId}/${user}`);
}
