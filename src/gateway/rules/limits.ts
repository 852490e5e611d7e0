import type { Denial, Limit } from "../../policy/decide.ts";

// A sliding window, exact at every instant: a call is within a limit of n if the nth call before it is a period old.
// Calls are numbered per rule, so finding that one is a lookup, however large n is.

export const LIMITS_TABLE = `
  CREATE TABLE limit_calls (
    upstream TEXT, rule TEXT, serial INTEGER, at INTEGER NOT NULL, expires INTEGER NOT NULL,
    PRIMARY KEY (upstream, rule, serial)
  ) WITHOUT ROWID`;

/** The refusal of the limit that keeps the call waiting longest, if any does. */
export function exceededLimit(sql: SqlStorage, upstream: string, limits: Limit[]): Denial | undefined {
  let longest: { rule: string; waitMs: number } | undefined;
  for (const { rule, count, periodMs } of limits) {
    const serial = lastSerial(sql, upstream, rule) - count + 1;
    const query = "SELECT at FROM limit_calls WHERE upstream = ? AND rule = ? AND serial = ?";
    const [call] = sql.exec<{ at: number }>(query, upstream, rule, serial).toArray();
    const waitMs = call ? call.at + periodMs - Date.now() : 0;
    if (waitMs > (longest?.waitMs ?? 0)) longest = { rule, waitMs };
  }
  if (!longest) return undefined;
  return {
    allow: false,
    reason: "rate_limited",
    rule: longest.rule,
    data: { retryAfterSeconds: Math.ceil(longest.waitMs / 1000) },
  };
}

export function countCall(sql: SqlStorage, upstream: string, limits: Limit[]): void {
  const now = Date.now();
  for (const { rule, count, periodMs } of limits) {
    const serial = lastSerial(sql, upstream, rule) + 1;
    sql.exec("INSERT INTO limit_calls VALUES (?, ?, ?, ?, ?)", upstream, rule, serial, now, now + periodMs);
    sql.exec("DELETE FROM limit_calls WHERE upstream = ? AND rule = ? AND serial <= ?", upstream, rule, serial - count);
  }
}

function lastSerial(sql: SqlStorage, upstream: string, rule: string): number {
  const query = "SELECT max(serial) AS serial FROM limit_calls WHERE upstream = ? AND rule = ?";
  return sql.exec<{ serial: number | null }>(query, upstream, rule).one().serial ?? 0;
}
