import type { UserStorage } from "../tenants/user-storage.ts";
import { APPROVALS_TABLE } from "./approval-store.ts";
import { LIMITS_TABLE } from "./limits.ts";

const MIGRATIONS = [
  `${LIMITS_TABLE}; ${APPROVALS_TABLE};
   CREATE TABLE passes (fingerprint TEXT NOT NULL, expires INTEGER NOT NULL);
   CREATE INDEX passes_by_fingerprint ON passes (fingerprint)`,
];

/** How long an approval can still be read after it has expired, and how often the tables are swept. */
const SWEEP_MS = 30 * 60_000;

/** The tables of a user's limits, approvals and continuation passes. */
export function openRules(storage: UserStorage): Promise<SqlStorage> {
  return storage.open("rules", MIGRATIONS);
}

export async function scheduleSweep({ ctx }: UserStorage): Promise<void> {
  if ((await ctx.storage.getAlarm()) === null) await ctx.storage.setAlarm(Date.now() + SWEEP_MS);
}

/** Runs from the user object's alarm, so that held arguments go even if the user never returns. */
export async function sweepRules(storage: UserStorage): Promise<void> {
  const sql = await openRules(storage);
  let hasRows = false;
  for (const table of ["limit_calls", "approvals", "passes"]) {
    sql.exec(`DELETE FROM ${table} WHERE expires < ?`, Date.now() - SWEEP_MS);
    hasRows ||= sql.exec(`SELECT 1 FROM ${table} LIMIT 1`).toArray().length > 0;
  }
  if (hasRows) await scheduleSweep(storage);
}
