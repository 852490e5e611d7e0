/** A sender gives a batch up at this age. Receipts are kept twice as long, for clocks that differ. */
export const MAX_BATCH_AGE_MS = 3_600_000;

export const RECEIPTS_TABLE = "CREATE TABLE receipts (batch TEXT PRIMARY KEY) WITHOUT ROWID";

/** Ids start with the time, so that receipts are appended and expire by range. */
export function newBatchId(): string {
  return `${Date.now()}-${crypto.randomUUID()}`;
}

/** True only the first time, which is what makes sending a batch again harmless. */
export function takeReceipt(sql: SqlStorage, batchId: string): boolean {
  return sql.exec("INSERT OR IGNORE INTO receipts VALUES (?)", batchId).rowsWritten > 0;
}

export function dropOldReceipts(sql: SqlStorage): void {
  sql.exec("DELETE FROM receipts WHERE batch < ?", String(Date.now() - 2 * MAX_BATCH_AGE_MS));
}
