import type { Denial, Limit } from "../../policy/decide.ts";

// A sliding window, exact at every instant: a call is within a limit of n if the nth call before it is a period old.
// Calls are numbered per rule, so finding that one is a lookup, however large n is.

export const LIMITS_TABLE = `
  CREATE TABLE limit_calls (
    upstream TEXT, rule TEXT, serial INTEGER, at INTEGER NOT NULL, expires INTEGER NOT NULL,
    PRIMARY KEY (upstream, rule, serial)
  ) WITHOUT ROWID`;

/** Where a call stands under one limit. */
export interface Standing extends Limit {
  /** The number that the call would get. */
  serial: number;
  waitMs: number;
}

const STANDING = `
  SELECT last, (SELECT at FROM limit_calls WHERE upstream = ?1 AND rule = ?2 AND serial = last - ?3 + 1) AS at
  FROM (SELECT max(serial) AS last FROM limit_calls WHERE upstream = ?1 AND rule = ?2)`;

export function readStanding(sql: SqlStorage, upstream: string, limit: Limit): Standing {
  const { rule, count, periodMs } = limit;
  const { last, at } = sql.exec<{ last: number | null; at: number | null }>(STANDING, upstream, rule, count).one();
  return { rule, count, periodMs, serial: (last ?? 0) + 1, waitMs: at === null ? 0 : at + periodMs - Date.now() };
}

/** The refusal of the limit that keeps the call waiting longest, if any does. */
export function exceededLimit(standings: Standing[]): Denial | undefined {
  const [longest] = standings.filter(({ waitMs }) => waitMs > 0).sort((a, b) => b.waitMs - a.waitMs);
  if (!longest) return undefined;
  const data = { retryAfterSeconds: Math.ceil(longest.waitMs / 1000) };
  return { allow: false, reason: "rate_limited", rule: longest.rule, data };
}

export function countCall(sql: SqlStorage, upstream: string, { rule, count, periodMs, serial }: Standing): void {
  const now = Date.now();
  sql.exec("INSERT INTO limit_calls VALUES (?, ?, ?, ?, ?)", upstream, rule, serial, now, now + periodMs);
  if (serial <= count) return;
  sql.exec("DELETE FROM limit_calls WHERE upstream = ? AND rule = ? AND serial <= ?", upstream, rule, serial - count);
}
