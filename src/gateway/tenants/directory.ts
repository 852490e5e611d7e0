import { isTenantId } from "../../policy/tenant-id.ts";
import type { Env } from "../env.ts";
import { pause, readFromObject } from "../waiting.ts";
import { LEASE_MS, type Lookup } from "./directory-object.ts";
import { directoryObject } from "./stubs.ts";

/** Lookups in flight for names that are not on the list. More wait for the list that a miss brings back. */
const MAX_PROBES = 4;
const PROBE_WAIT_MS = 3_000;

/** This isolate's copy of all tenant ids. Empty until the first miss. */
let listed: { version?: number; ids: ReadonlySet<string>; leasedUntil: number } = { ids: new Set(), leasedUntil: 0 };
let probes = 0;

/** Whether `id` is certain to be no tenant's, without asking the directory. */
export function isUnlisted(id: string): boolean {
  return !isTenantId(id) || (Date.now() < listed.leasedUntil && !listed.ids.has(id));
}

/** The id of a tenant's object. The caller keeps its request alive until this settles. */
export async function findObjectId(env: Env, id: string): Promise<string | undefined> {
  const giveUpAt = Date.now() + PROBE_WAIT_MS;
  while (!isUnlisted(id)) {
    if (listed.ids.has(id)) return lookUp(env, id);
    if (probes < MAX_PROBES) {
      probes++;
      return lookUp(env, id).finally(() => probes--);
    }
    if (Date.now() > giveUpAt) throw new Error("The directory is busy");
    await pause();
  }
  return undefined;
}

async function lookUp(env: Env, id: string): Promise<string | undefined> {
  const held = listed;
  // Counted from before the question, so the lease ends here no later than it does in the directory.
  const leasedUntil = Date.now() + LEASE_MS;
  const answer = await readFromObject<Lookup>(() => directoryObject(env).lookUp(id, held.version));
  if ("objectId" in answer) return answer.objectId;
  if (leasedUntil > listed.leasedUntil) {
    listed = { version: answer.version, ids: answer.ids ? new Set(answer.ids) : held.ids, leasedUntil };
  }
  return undefined;
}
