import { DurableObject } from "cloudflare:workers";
import type { JWK } from "jose";
import { recordChange } from "../audit/record.ts";
import type { ApiKey, NewApiKey } from "../auth/api-keys.ts";
import { randomText } from "../bytes.ts";
import { gatewayKeyring } from "../config.ts";
import type { Env } from "../env.ts";
import type { Plan, Refusal, Settings } from "./changes.ts";
import * as changes from "./changes.ts";
import { createDataKey, openDataKey, resealDataKey } from "./data-key.ts";
import { ERASURE_RETRY_MS, eraseTenant } from "./erasure.ts";
import { type PolicyVersion, type Snapshot, type StoredPolicy, TenantStore } from "./tenant-store.ts";
import { Turns } from "./turns.ts";

export type SnapshotAnswer = Snapshot | "unchanged" | "gone";

const GONE: Refusal = { code: "not_found", detail: "The tenant has been deleted." };
const KEY_REVOKED: Refusal = { code: "unauthorized", detail: "The API key has been revoked." };

/** One tenant's policies, keys, secrets and revocations. */
export class TenantObject extends DurableObject<Env> {
  readonly #objectId = this.ctx.id.toString();
  #store = TenantStore.open(this.ctx.storage);
  readonly #turns = new Turns();

  get #live(): TenantStore | undefined {
    return this.#store?.record.deleted ? undefined : this.#store;
  }

  async create(id: string, policyKeys: JWK[], key: NewApiKey): Promise<void> {
    const sealedDataKey = await createDataKey(gatewayKeyring(this.env), this.#objectId);
    const record = { id, revision: 0, suspended: false, sealedDataKey, policyKeys, keySetId: randomText(16) };
    this.#store = TenantStore.create(this.ctx.storage, record);
    await this.#change(changes.create(key));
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
    return this.#change(changes.configure(settings));
  }

  /** The newest policy, unless `version` names another. */
  policy(version?: number): StoredPolicy | undefined {
    return this.#live?.policy(version ?? this.#live.latestVersion() ?? 0);
  }

  policyVersions(before: number | undefined, limit: number): PolicyVersion[] {
    return this.#live?.policyVersions(before, limit) ?? [];
  }

  publish(policy: StoredPolicy, keySetId: string, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.publish(policy, keySetId, by));
  }

  policyKeys(): { policyKeys: JWK[]; keySetId: string } {
    const { policyKeys = [], keySetId = "" } = this.#live?.record ?? {};
    return { policyKeys, keySetId };
  }

  replacePolicyKeys(policyKeys: JWK[], replaces: string | undefined, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.replacePolicyKeys(policyKeys, replaces, by));
  }

  apiKeys(): ApiKey[] {
    return this.#live?.apiKeys() ?? [];
  }

  addApiKey(key: NewApiKey, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.addApiKey(key, by));
  }

  revokeApiKey(id: string, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.revokeApiKey(id, by));
  }

  secrets(): { name: string; updatedAt: number }[] {
    return this.#live?.secrets() ?? [];
  }

  putSecret(name: string, sealed: string, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.putSecret(name, sealed, by));
  }

  deleteSecret(name: string, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.deleteSecret(name, by));
  }

  revokeUser(who: { subject: string; issuer?: string }, keepMs: number, by: string): Promise<Refusal | undefined> {
    return this.#change(changes.revokeUser(who, keepMs, by));
  }

  sealedDataKey(): string {
    return this.#live?.record.sealedDataKey ?? "";
  }

  /** Seals the data key under the current gateway secret. Gives false if no configured secret opens it. */
  async resealDataKey(): Promise<boolean> {
    const sealedDataKey = await resealDataKey(gatewayKeyring(this.env), this.#objectId, this.sealedDataKey());
    if (!sealedDataKey) return !this.#live;
    await this.#change(changes.resealDataKey(sealedDataKey));
    return true;
  }

  /** Gives up a data key that no longer opens, and with it all that it sealed. */
  async replaceDataKey(): Promise<Refusal | undefined> {
    const keyring = gatewayKeyring(this.env);
    const sealed = this.sealedDataKey();
    const lost = (await openDataKey(keyring, this.#objectId, sealed)).isEmpty ? sealed : undefined;
    return this.#change(changes.replaceDataKey(lost, await createDataKey(keyring, this.#objectId)));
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
    await this.#turns.take(async () => {
      if (!this.#store?.record.deleted) return;
      if (await eraseTenant(this.ctx, this.env, this.#store)) this.#store = undefined;
    });
  }

  /** Checks, records, then writes. Changes take turns across the wait for the trail; reads never wait for it. */
  #change(plan: Plan): Promise<Refusal | undefined> {
    return this.#turns.take(async () => {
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
}
