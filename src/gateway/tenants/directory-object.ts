import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";
import { migrate } from "./migrate.ts";

export const MAX_TENANTS = 100_000;

/** How long an isolate may trust the list of tenant ids that came with a miss. */
export const LEASE_MS = 500;

export type Lookup = { objectId: string } | { version: number; ids?: string[] };

export type DirectoryEntry = { id: string; objectId: string; createdAt: number };

const MIGRATIONS = [
  `CREATE TABLE tenants (id TEXT PRIMARY KEY, objectId TEXT NOT NULL, createdAt INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE totals (version INTEGER NOT NULL, tenants INTEGER NOT NULL);
   INSERT INTO totals VALUES (0, 0);`,
];

/**
 * Maps each tenant id to the random id of its object. There is one.
 *
 * A miss is answered with every id there is, under a short lease, and the isolate refuses unknown names by itself
 * until the lease ends. `add` in turn answers only once every earlier lease has ended, so that no isolate can refuse
 * a tenant whose creation was answered.
 */
export class DirectoryObject extends DurableObject<Env> {
  readonly #sql = migrate(this.ctx.storage, "directory", MIGRATIONS);
  /** The instance before this one may have given a lease just before it stopped. */
  #leasedUntil = Date.now() + LEASE_MS;

  /** `knownVersion` is that of the list which the caller holds; an unchanged list is not sent again. */
  lookUp(id: string, knownVersion: number | undefined): Lookup {
    const objectId = this.objectIdOf(id);
    if (objectId) return { objectId };
    this.#leasedUntil = Date.now() + LEASE_MS;
    const { version } = this.#totals();
    if (version === knownVersion) return { version };
    return { version, ids: Array.from(this.#sql.exec<{ id: string }>("SELECT id FROM tenants"), (row) => row.id) };
  }

  objectIdOf(id: string): string | undefined {
    return this.#sql.exec<DirectoryEntry>("SELECT objectId FROM tenants WHERE id = ?", id).toArray()[0]?.objectId;
  }

  async add(id: string, objectId: string): Promise<"added" | "exists" | "full"> {
    if (this.objectIdOf(id)) return "exists";
    if (this.#totals().tenants >= MAX_TENANTS) return "full";
    this.#sql.exec("INSERT INTO tenants VALUES (?, ?, ?)", id, objectId, Date.now());
    this.#sql.exec("UPDATE totals SET version = version + 1, tenants = tenants + 1");
    const leaseLeft = this.#leasedUntil - Date.now();
    if (leaseLeft > 0) await scheduler.wait(leaseLeft);
    return "added";
  }

  /** Takes the object id too, so that a repeated removal spares a new tenant of the same id. */
  remove(id: string, objectId: string): void {
    if (this.objectIdOf(id) !== objectId) return;
    this.#sql.exec("DELETE FROM tenants WHERE id = ?", id);
    this.#sql.exec("UPDATE totals SET version = version + 1, tenants = tenants - 1");
  }

  list(after: string | undefined, limit: number): { entries: DirectoryEntry[]; cursor: string | undefined } {
    const query = "SELECT * FROM tenants WHERE id > ? ORDER BY id LIMIT ?";
    const rows = this.#sql.exec<DirectoryEntry>(query, after ?? "", limit + 1).toArray();
    return { entries: rows.slice(0, limit), cursor: rows.length > limit ? rows[limit - 1]?.id : undefined };
  }

  #totals(): { version: number; tenants: number } {
    return this.#sql.exec<{ version: number; tenants: number }>("SELECT * FROM totals").one();
  }
}
