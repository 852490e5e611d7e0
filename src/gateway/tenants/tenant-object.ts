import { DurableObject } from "cloudflare:workers";
import type { JWK } from "jose";
import { type Change, recordChange } from "../audit/record.ts";
import type { ApiKey, NewApiKey } from "../auth/api-keys.ts";
import { userOf } from "../auth/tokens.ts";
import { randomText } from "../bytes.ts";
import { gatewayKeyring } from "../config.ts";
import type { Env } from "../env.ts";
import type { ProblemCode } from "../problem.ts";
import { createDataKey, openDataKey, resealDataKey } from "./data-key.ts";
import { ERASURE_RETRY_MS, eraseTenant } from "./erasure.ts";
import {
  type PolicyVersion,
  type Snapshot,
  type StoredPolicy,
  type TenantRecord,
  TenantStore,
} from "./tenant-store.ts";

const MAX_API_KEYS = 100;
const MAX_SECRETS = 200;
const MAX_REVOCATIONS = 20_000;
/** Every isolate holds a tenant's revocations, and a name can have thousands of characters. */
const MAX_REVOKED_NAMES_MIB = 2;

export type SnapshotAnswer = Snapshot | "unchanged" | "gone";
export type Settings = Partial<Pick<TenantRecord, "suspended" | "requestCap">>;

/** Why a change was not made. A change that was made gives `undefined`. */
export interface Refusal {
  code: ProblemCode;
  detail: string;
}

/** A change that may go ahead: its line for the trail, and its writes. */
interface Plan {
  event: Change;
  record?: Partial<TenantRecord>;
  write?(): void;
}

const GONE: Refusal = { code: "not_found", detail: "The tenant has been deleted." };
const KEY_REVOKED: Refusal = { code: "unauthorized", detail: "The API key has been revoked." };
const STALE_KEYS: Refusal = {
  code: "stale_statement",
  detail: "The policy keys have changed. Read them, and sign again.",
};
const full = (limit: number, what: string): Refusal => ({
  code: "limit_reached",
  detail: `A tenant has at most ${limit} ${what}.`,
});

/** One tenant's policies, keys, secrets and revocations. */
export class TenantObject extends DurableObject<Env> {
  readonly #objectId = this.ctx.id.toString();
  #store = TenantStore.open(this.ctx.storage);
  #lastChange: Promise<unknown> = Promise.resolve();

  get #live(): TenantStore | undefined {
    return this.#store?.record.deleted ? undefined : this.#store;
  }

  async create(id: string, policyKeys: JWK[], key: NewApiKey): Promise<void> {
    const sealedDataKey = await createDataKey(gatewayKeyring(this.env), this.#objectId);
    const record = { id, revision: 0, suspended: false, sealedDataKey, policyKeys, keySetId: randomText(16) };
    this.#store = TenantStore.create(this.ctx.storage, record);
    await this.#change((store) => ({
      event: { kind: "tenant_created", by: "operator", detail: describeKeys(policyKeys) },
      write: () => store.addApiKey(key),
    }));
  }

  snapshot(knownRevision: number | undefined, knownPolicyVersion: number | undefined): SnapshotAnswer {
    const store = this.#live;
    if (!store) return "gone";
    return store.record.revision === knownRevision ? "unchanged" : store.snapshot(knownRevision, knownPolicyVersion);
  }

  summary(): (Settings & { policyVersion: number | undefined }) | undefined {
    const store = this.#live;
    if (!store) return undefined;
    const { suspended, requestCap } = store.record;
    return { suspended, requestCap, policyVersion: store.latestVersion() };
  }

  configure(settings: Settings): Promise<Refusal | undefined> {
    const detail = JSON.stringify(settings, (_, value) => value ?? null);
    return this.#change(() => ({ event: { kind: "tenant_changed", by: "operator", detail }, record: settings }));
  }

  /** The newest policy, unless `version` names another. */
  policy(version?: number): StoredPolicy | undefined {
    return this.#live?.policy(version ?? this.#live.latestVersion() ?? 0);
  }

  policyVersions(before: number | undefined, limit: number): PolicyVersion[] {
    return this.#live?.policyVersions(before, limit) ?? [];
  }

  /** `keySetId` is that of the keys which the caller verified the policy against. */
  publish(policy: StoredPolicy, keySetId: string, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      if (keySetId !== store.record.keySetId) return STALE_KEYS;
      const latest = store.latestVersion() ?? 0;
      if (policy.version <= latest) {
        return { code: "version_not_newer", detail: `Version ${latest} is in force; the next must be higher.` };
      }
      return {
        event: { kind: "policy_published", by, policyVersion: policy.version, detail: describeKeys([policy.signer]) },
        write: () => store.addPolicy(policy, by),
      };
    });
  }

  policyKeys(): { policyKeys: JWK[]; keySetId: string } {
    const { policyKeys = [], keySetId = "" } = this.#live?.record ?? {};
    return { policyKeys, keySetId };
  }

  /** Without `replaces`, this is the operator's recovery. */
  replacePolicyKeys(policyKeys: JWK[], replaces: string | undefined, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      if (replaces !== undefined && replaces !== store.record.keySetId) return STALE_KEYS;
      const kind = replaces === undefined ? "policy_keys_recovered" : "policy_keys_rotated";
      return {
        event: { kind, by, detail: describeKeys(policyKeys) },
        record: { policyKeys, keySetId: randomText(16) },
      };
    });
  }

  apiKeys(): ApiKey[] {
    return this.#live?.apiKeys() ?? [];
  }

  addApiKey(key: NewApiKey, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      if (store.count("api_keys") >= MAX_API_KEYS) return full(MAX_API_KEYS, "API keys");
      return { event: { kind: "key_created", by, detail: describeApiKey(key) }, write: () => store.addApiKey(key) };
    });
  }

  revokeApiKey(id: string, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      const key = store.apiKeys().find((candidate) => candidate.id === id);
      if (!key) return { code: "not_found", detail: "There is no such API key." };
      return { event: { kind: "key_revoked", by, detail: describeApiKey(key) }, write: () => store.removeApiKey(id) };
    });
  }

  secrets(): { name: string; updatedAt: number }[] {
    return this.#live?.secrets() ?? [];
  }

  putSecret(name: string, sealed: string, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      if (!store.hasSecret(name) && store.count("secrets") >= MAX_SECRETS) return full(MAX_SECRETS, "secrets");
      return { event: { kind: "secret_set", by, detail: name }, write: () => store.putSecret(name, sealed) };
    });
  }

  deleteSecret(name: string, by: string): Promise<Refusal | undefined> {
    return this.#change((store) => {
      if (!store.hasSecret(name)) return { code: "not_found", detail: "There is no such secret." };
      return { event: { kind: "secret_deleted", by, detail: name }, write: () => store.removeSecret(name) };
    });
  }

  revokeUser(who: { subject: string; issuer?: string }, keepMs: number, by: string): Promise<Refusal | undefined> {
    const user = userOf(who.subject, who.issuer);
    return this.#change((store) => {
      store.dropSpentRevocations();
      const { count, bytes } = store.revocationsWith(user);
      if (count > MAX_REVOCATIONS) return full(MAX_REVOCATIONS, "revoked users at a time");
      if (bytes > MAX_REVOKED_NAMES_MIB * 2 ** 20) return full(MAX_REVOKED_NAMES_MIB, "MiB of revoked users' names");
      return {
        event: { kind: "user_revoked", by, ...who },
        write: () => store.revoke(user, Date.now(), Date.now() + keepMs),
      };
    });
  }

  sealedDataKey(): string {
    return this.#live?.record.sealedDataKey ?? "";
  }

  /** Seals the data key under the current gateway secret. Gives false if no configured secret opens it. */
  async resealDataKey(): Promise<boolean> {
    const sealedDataKey = await resealDataKey(gatewayKeyring(this.env), this.#objectId, this.sealedDataKey());
    if (!sealedDataKey) return !this.#live;
    await this.#change(() => ({ event: { kind: "data_key_resealed", by: "operator" }, record: { sealedDataKey } }));
    return true;
  }

  /** Gives up a data key that no longer opens, and with it all that it sealed. */
  async replaceDataKey(): Promise<Refusal | undefined> {
    const keyring = gatewayKeyring(this.env);
    const lost = this.sealedDataKey();
    const { isEmpty } = await openDataKey(keyring, this.#objectId, lost);
    const sealedDataKey = await createDataKey(keyring, this.#objectId);
    return this.#change((store) => {
      if (!isEmpty || store.record.sealedDataKey !== lost)
        return { code: "conflict", detail: "The data key is not lost." };
      return {
        event: { kind: "data_key_replaced", by: "operator" },
        record: { sealedDataKey },
        write: () => store.removeAllSecrets(),
      };
    });
  }

  /** Notes a user object that is about to store something, so that deletion finds it. */
  registerUser(userObjectId: string): boolean {
    this.#live?.addUserObject(userObjectId);
    return this.#live !== undefined;
  }

  /** Takes the tenant out of service and erases it. What one call cannot finish, the alarm does. */
  async delete(): Promise<void> {
    const store = this.#live;
    if (store) {
      store.revise({ deleted: true });
      // With no wait between them, both writes commit together: nobody could ask again for a deletion left undone.
      await this.ctx.storage.setAlarm(Date.now() + ERASURE_RETRY_MS);
    }
    await this.alarm();
  }

  override async alarm(): Promise<void> {
    await this.#inTurn(async () => {
      if (!this.#store?.record.deleted) return;
      if (await eraseTenant(this.ctx, this.env, this.#store)) this.#store = undefined;
    });
  }

  /** Checks, records, then writes. Changes take turns across the wait for the trail; reads never wait for it. */
  #change(plan: (store: TenantStore) => Plan | Refusal): Promise<Refusal | undefined> {
    return this.#inTurn(async () => {
      const store = this.#live;
      if (!store) return GONE;
      const planned = plan(store);
      if ("code" in planned) return planned;
      // An isolate may go on accepting a revoked key for seconds, but what the key changed would last.
      const { by } = planned.event;
      if (by.startsWith("key:") && !store.hasApiKey(by.slice("key:".length))) return KEY_REVOKED;
      const tenant = { id: store.record.id, objectId: this.#objectId };
      await recordChange(this.env, tenant, { policyVersion: store.latestVersion(), ...planned.event });
      this.ctx.storage.transactionSync(() => {
        planned.write?.();
        store.revise(planned.record);
      });
      return undefined;
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastChange.then(work);
    this.#lastChange = result.catch(() => undefined);
    return result;
  }
}

function describeKeys(keys: JWK[]): string {
  return `kid ${keys.map((key) => key.kid).join(", ")}`;
}

function describeApiKey({ id, name, scopes }: NewApiKey): string {
  return `${id} ${JSON.stringify(name)} (${scopes.join(", ")})`;
}
