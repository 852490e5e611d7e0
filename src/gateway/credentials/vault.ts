import type { UserStorage } from "../tenants/user-storage.ts";

const PURPOSE = "credential";
const MIGRATIONS = ["CREATE TABLE credentials (name TEXT PRIMARY KEY, sealed TEXT NOT NULL)"];

/** Where a credential is kept. It opens only for the same `name` and `boundTo`, in the same tenant. */
export interface Slot {
  name: string;
  boundTo: string;
}

/** A user object's table of credentials, sealed under the tenant's data key. */
export class Vault {
  readonly #storage: UserStorage;

  constructor(storage: UserStorage) {
    this.#storage = storage;
  }

  async read<Value>(slot: Slot): Promise<Value | undefined> {
    const sql = await this.#table();
    const [row] = sql.exec<{ sealed: string }>("SELECT sealed FROM credentials WHERE name = ?", slot.name).toArray();
    const text = row && (await (await this.#storage.keyring()).open(PURPOSE, binding(slot), row.sealed));
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  }

  async write(slot: Slot, value: unknown): Promise<void> {
    const sealed = await (await this.#storage.keyring()).seal(PURPOSE, binding(slot), JSON.stringify(value));
    (await this.#table()).exec("INSERT OR REPLACE INTO credentials VALUES (?, ?)", slot.name, sealed);
  }

  async delete(slot: Slot): Promise<void> {
    (await this.#table()).exec("DELETE FROM credentials WHERE name = ?", slot.name);
  }

  #table(): Promise<SqlStorage> {
    return this.#storage.open("credentials", MIGRATIONS);
  }
}

function binding({ name, boundTo }: Slot): string {
  return JSON.stringify([name, boundTo]);
}
