import { DurableObject } from "cloudflare:workers";
import { LRUCache } from "lru-cache";
import type { Env } from "../env.ts";
import { logFailure } from "../log.ts";
import { migrate } from "../tenants/migrate.ts";
import { dropOldReceipts, RECEIPTS_TABLE, takeReceipt } from "./receipts.ts";
import { auditObject } from "./stubs.ts";

/** Some events of one tenant, a line each. */
export interface Parcel {
  objectId: string;
  lines: string;
}

const MIGRATIONS = [
  `${RECEIPTS_TABLE};
   CREATE TABLE parcels (
     id INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, at INTEGER NOT NULL, size INTEGER NOT NULL, lines TEXT NOT NULL
   );
   CREATE INDEX parcels_by_tenant ON parcels (tenant)`,
];

const ROUND_MS = 30_000;
/** A tenant's parcels move to its trail once they are this old or, together, this large. */
const DUE_AFTER_MS = 600_000;
const DUE_CHARACTERS = 512 * 1024;
const HANDOVER_CHARACTERS = 2 ** 20;

/**
 * Holds the events of tenants with little traffic. A write costs as much as a hundred events, so a thousand quiet
 * tenants share sixteen writes a second here instead of making a thousand. A tenant's own object collects its
 * parcels before it answers any query, so the detour cannot be seen.
 */
export class AuditInboxObject extends DurableObject<Env> {
  readonly #sql = migrate(this.ctx.storage, "inbox", MIGRATIONS);
  /** Isolates send a deleted tenant's last events a moment after its deletion. */
  readonly #erased = new LRUCache<string, true>({ max: 1_000 });

  async deposit(batchId: string, parcels: Parcel[]): Promise<void> {
    this.ctx.storage.transactionSync(() => {
      if (!takeReceipt(this.#sql, batchId)) return;
      const now = Date.now();
      for (const { objectId, lines } of parcels) {
        if (this.#erased.has(objectId)) continue;
        this.#sql.exec(
          "INSERT INTO parcels (tenant, at, size, lines) VALUES (?, ?, ?, ?)",
          objectId,
          now,
          lines.length,
          lines,
        );
      }
    });
    if ((await this.ctx.storage.getAlarm()) === null) await this.ctx.storage.setAlarm(Date.now() + ROUND_MS);
  }

  /** Forgets a tenant's parcels up to `stored`, which its trail has committed, and gives the next ones. */
  handOver(objectId: string, stored: number): { id: number; lines: string }[] {
    this.#sql.exec("DELETE FROM parcels WHERE tenant = ? AND id <= ?", objectId, stored);
    const parcels = [];
    let characters = 0;
    const query = "SELECT id, lines FROM parcels WHERE tenant = ? ORDER BY id";
    for (const parcel of this.#sql.exec<{ id: number; lines: string }>(query, objectId)) {
      parcels.push(parcel);
      characters += parcel.lines.length;
      if (characters >= HANDOVER_CHARACTERS) break;
    }
    return parcels;
  }

  erase(objectId: string): void {
    this.#erased.set(objectId, true);
    this.#sql.exec("DELETE FROM parcels WHERE tenant = ?", objectId);
  }

  override async alarm(): Promise<void> {
    dropOldReceipts(this.#sql);
    const due = this.#sql.exec<{ objectId: string }>(
      "SELECT tenant AS objectId FROM parcels GROUP BY tenant HAVING min(at) < ? OR sum(size) > ?",
      Date.now() - DUE_AFTER_MS,
      DUE_CHARACTERS,
    );
    for (const tenant of due.toArray()) {
      await auditObject(this.env, tenant)
        .collect()
        .catch((error) => logFailure("audit_handover_failed", error));
    }
    const hasParcels = this.#sql.exec("SELECT 1 FROM parcels LIMIT 1").toArray().length > 0;
    if (hasParcels) await this.ctx.storage.setAlarm(Date.now() + ROUND_MS);
  }
}
