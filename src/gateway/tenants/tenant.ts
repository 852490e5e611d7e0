import type { CompiledPolicy } from "../../policy/compile.ts";
import type { ApiKey } from "../auth/api-keys.ts";
import type { Config } from "../config.ts";
import type { Keyring } from "../keyring.ts";
import { logFailure } from "../log.ts";
import { openDataKey } from "./data-key.ts";
import type { Snapshot, StoredPolicy } from "./tenant-store.ts";

/** A tenant as one isolate holds it. It never changes: a change brings a new one. */
export interface Tenant {
  readonly id: string;
  /** Random, and never used again. Whatever is issued to the tenant is bound to this, not to `id`. */
  readonly objectId: string;
  /** Rises with every change. */
  readonly revision: number;
  readonly suspended: boolean;
  /** Relay requests per minute. */
  readonly requestCap?: number | undefined;
  /** `undefined` when there is none yet, or it has expired. */
  readonly policy: CompiledPolicy | undefined;
  /**
   * The newest policy, expired or not. It takes about three times `size` in bytes. `compiled` is missing if it no
   * longer verifies or parses.
   */
  readonly latest: { version: number; size: number; compiled: CompiledPolicy | undefined } | undefined;
  /** Seals what is stored for this tenant. Unlike the gateway's keyring, it outlasts rotations of the secret. */
  readonly keyring: Keyring;
  /** By hash. */
  readonly apiKeys: ReadonlyMap<string, ApiKey>;
  readonly apiKeySerials: ReadonlySet<number>;
  /** User → the time up to which that user's tokens are void. */
  readonly revocations: ReadonlyMap<string, number>;
  readonly sealedSecrets: ReadonlyMap<string, string>;
}

interface Upload {
  objectId: string;
  jws: string;
  compiled: CompiledPolicy;
}

let uploaded: Upload | undefined;

/** Spares the isolate that has just checked an upload from checking the same bytes again when it loads them. */
export async function withUpload<T>(upload: Upload, publish: () => Promise<T>): Promise<T> {
  uploaded = upload;
  try {
    return await publish();
  } finally {
    if (uploaded === upload) uploaded = undefined;
  }
}

/** `previous` supplies what the snapshot leaves out as unchanged. */
export async function buildTenant(
  config: Config,
  objectId: string,
  snapshot: Snapshot,
  previous: Tenant | undefined,
): Promise<Tenant> {
  const { id, policy } = snapshot;
  const latest = policy ? latestOf(policy, await compileStored(config, { id, objectId }, policy)) : previous?.latest;
  const compiled = latest?.compiled;
  const exp = compiled?.source.exp;
  return {
    id,
    objectId,
    revision: snapshot.revision,
    suspended: snapshot.suspended,
    requestCap: snapshot.requestCap,
    get policy() {
      return exp === undefined || Date.now() < exp * 1000 ? compiled : undefined;
    },
    latest,
    keyring: await openDataKey(config.keyring, objectId, snapshot.sealedDataKey),
    apiKeys: new Map(snapshot.apiKeys.map((key) => [key.hash, key])),
    apiKeySerials: new Set(snapshot.apiKeys.map((key) => key.serial)),
    revocations: snapshot.revocations ?? (previous as Tenant).revocations,
    sealedSecrets: snapshot.sealedSecrets,
  };
}

/** An entry such as `"a": {}` is short to write, but has all its defaults and indexes once it is compiled. */
function latestOf({ version, jws }: StoredPolicy, compiled: CompiledPolicy | undefined): Tenant["latest"] {
  let entries = 300 * (compiled?.apps.size ?? 0);
  for (const { source } of compiled?.upstreams.values() ?? []) entries += 300 + 50 * Object.keys(source.tools).length;
  return { version, size: Math.max(jws.length, entries), compiled };
}

/** A stored policy passes the same checks as an uploaded one, under the deployment's present settings. */
async function compileStored(
  config: Config,
  { id, objectId }: Pick<Tenant, "id" | "objectId">,
  stored: StoredPolicy,
): Promise<CompiledPolicy | undefined> {
  if (uploaded?.objectId === objectId && uploaded.jws === stored.jws) return uploaded.compiled;
  const { checkPolicy } = await import("./policy-check.ts");
  const checked = await checkPolicy(stored.jws, [stored.signer], id, config);
  if (checked.ok) return checked.compiled;
  logFailure("stored_policy_refused", checked.detail, { tenant: id, version: stored.version, faults: checked.faults });
  return undefined;
}
