import { gatewayKeyring } from "../config.ts";
import type { Env } from "../env.ts";
import type { Keyring } from "../keyring.ts";
import { openDataKey } from "./data-key.ts";
import { migrate } from "./migrate.ts";
import { tenantObject } from "./stubs.ts";

/** The database of a user object. Nothing is written to it before the tenant knows the object and can erase it. */
export class UserStorage {
  readonly ctx: DurableObjectState;
  readonly env: Env;
  readonly #migrated = new Set<string>();
  #keyring: Keyring | undefined;
  #erased = false;

  constructor(ctx: DurableObjectState, env: Env) {
    this.ctx = ctx;
    this.env = env;
  }

  /** From the name that `userObject` gave. An object that an alarm woke may have only what it stored. */
  get tenantObjectId(): string {
    const objectId = this.ctx.id.name?.split("/", 1)[0] ?? this.ctx.storage.kv.get<string>("tenant");
    if (!objectId) throw new Error("A user object must be reached by name");
    return objectId;
  }

  /**
   * Gives one part its tables. Other calls may run while this is awaited, so read and write only after it.
   * @throws if the tenant has been deleted.
   */
  async open(part: string, migrations: readonly string[]): Promise<SqlStorage> {
    if (!this.#migrated.has(part)) {
      await this.#register();
      migrate(this.ctx.storage, part, migrations);
      this.#migrated.add(part);
    }
    return this.ctx.storage.sql;
  }

  /**
   * The same keyring as `Tenant.keyring`: what it seals outlasts rotations of the gateway secret. A data key is replaced
   * only if no secret opens it, and new secrets restart this object, so one that has opened is kept.
   */
  async keyring(): Promise<Keyring> {
    if (!this.#keyring || this.#keyring.isEmpty) {
      const objectId = this.tenantObjectId;
      const sealed = await tenantObject(this.env, { objectId }).sealedDataKey();
      this.#keyring = await openDataKey(gatewayKeyring(this.env), objectId, sealed);
    }
    return this.#keyring;
  }

  async erase(): Promise<void> {
    this.#erased = true;
    this.#migrated.clear();
    this.#keyring = undefined;
    await this.ctx.storage.deleteAll();
  }

  async #register(): Promise<void> {
    if (this.ctx.storage.kv.get("tenant")) return;
    const objectId = this.tenantObjectId;
    const accepted = await tenantObject(this.env, { objectId }).registerUser(this.ctx.id.toString());
    if (!accepted || this.#erased) throw new Error("The tenant has been deleted");
    this.ctx.storage.kv.put("tenant", objectId);
  }
}
