import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";
import { logFailure } from "../log.ts";
import { migrate } from "../tenants/migrate.ts";
import { withDeadline } from "../waiting.ts";
import { addCounts, COUNTS_TABLE, type Count, type CountQuery, pruneCounts, readCounts } from "./counts.ts";
import type { AuditEvent } from "./event.ts";
import { dropOldReceipts, RECEIPTS_TABLE, takeReceipt } from "./receipts.ts";
import { storedRetentionCutoff } from "./retention.ts";
import { inboxObject } from "./stubs.ts";
import { TRAIL_TABLES, Trail, type TrailPage, type TrailQuery } from "./trail.ts";

const MIGRATIONS = [
  `${RECEIPTS_TABLE}; ${TRAIL_TABLES}; ${COUNTS_TABLE};
   CREATE TABLE pending_approvals (serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, expires INTEGER NOT NULL)`,
];

const UPKEEP_MS = 3_600_000;
/** Cloudflare stops an object's writes at 10 GB, and a trail that takes no writes would block every change. */
const MAX_BYTES = 9e9;

/** One tenant's trail. It is apart from the tenant's object, so that no load here delays a policy read. */
export class AuditObject extends DurableObject<Env> {
  #database: SqlStorage | undefined;
  /** Isolates send a deleted tenant's last events a moment later. Any that come later still, `alarm` erases. */
  #erased = false;

  async append(batchId: string, lines: string): Promise<void> {
    // What waits in the inbox is older. Order is not worth failing for, though.
    await this.collect().catch((error) => logFailure("audit_handover_failed", error));
    await this.#write((sql) => {
      if (takeReceipt(sql, batchId)) this.#store(lines);
    });
  }

  /** Moves this tenant's parcels from its inbox into the trail. The last one's id is committed with them. */
  async collect(): Promise<void> {
    const { kv } = this.ctx.storage;
    const collected = () => kv.get<number>("collected") ?? 0;
    while (!this.#erased) {
      const parcels = await withDeadline(inboxObject(this.env, this.#objectId).handOver(this.#objectId, collected()));
      // Another call may have stored some of them meanwhile.
      const fresh = parcels.filter(({ id }) => id > collected());
      const last = fresh.at(-1);
      if (!last) return;
      await this.#write(() => {
        this.#store(fresh.map(({ lines }) => lines).join("\n"));
        kv.put("collected", last.id);
      });
    }
  }

  async page(query: TrailQuery): Promise<TrailPage> {
    await this.collect();
    return new Trail(this.#sql).page(query);
  }

  async counts(query: CountQuery): Promise<{ counts: Count[]; truncated: boolean }> {
    await this.collect();
    return readCounts(this.#sql, query);
  }

  /** Approvals live in their users' objects. This is only the list of where to look. */
  async addPendingApproval(id: string, expiresAt: number): Promise<void> {
    await this.#write((sql) =>
      sql.exec("INSERT OR IGNORE INTO pending_approvals (id, expires) VALUES (?, ?)", id, expiresAt),
    );
  }

  async removePendingApproval(id: string): Promise<void> {
    await this.#write((sql) => sql.exec("DELETE FROM pending_approvals WHERE id = ?", id));
  }

  pendingApprovals(after: number, limit: number): { serial: number; id: string }[] {
    const query = "SELECT serial, id FROM pending_approvals WHERE serial > ? AND expires > ? ORDER BY serial LIMIT ?";
    return this.#sql.exec<{ serial: number; id: string }>(query, after, Date.now(), limit).toArray();
  }

  async erase(): Promise<void> {
    const objectId = this.#objectId;
    this.#erased = true;
    await inboxObject(this.env, objectId).erase(objectId);
    this.#database = undefined;
    await this.ctx.storage.deleteAll();
  }

  override async alarm(): Promise<void> {
    // First, so that a failure below does not end the upkeep for good.
    await this.ctx.storage.setAlarm(Date.now() + UPKEEP_MS);
    const cutoff = await storedRetentionCutoff(this.env, this.#objectId);
    if (cutoff === "gone") return this.erase();
    await this.#write((sql) => {
      new Trail(sql).prune(cutoff);
      pruneCounts(sql, cutoff);
      dropOldReceipts(sql);
      sql.exec("DELETE FROM pending_approvals WHERE expires < ?", Date.now());
    });
  }

  /** An object that an alarm woke may not know its name. */
  get #objectId(): string {
    return this.ctx.id.name ?? (this.ctx.storage.kv.get("tenant") as string);
  }

  get #sql(): SqlStorage {
    if (this.#erased) throw new Error("The tenant has been deleted");
    this.#database ??= migrate(this.ctx.storage, "audit", MIGRATIONS);
    return this.#database;
  }

  async #write(change: (sql: SqlStorage) => void): Promise<void> {
    if (this.#erased) return;
    const { storage } = this.ctx;
    const sql = this.#sql;
    storage.transactionSync(() => change(sql));
    if ((await storage.getAlarm()) !== null) return;
    storage.kv.put("tenant", this.#objectId);
    await storage.setAlarm(Date.now() + UPKEEP_MS);
  }

  #store(text: string): void {
    const lines = text.split("\n");
    const events = lines.map((line): AuditEvent => JSON.parse(line));
    const trail = new Trail(this.#sql);
    if (this.#sql.databaseSize > MAX_BYTES) trail.dropOldest(lines.length);
    trail.append(lines, events);
    addCounts(this.#sql, events);
  }
}
