import type { AuditEvent } from "./event.ts";

export const INTERVAL_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };

const MAX_ROWS = 10_000;
/** Days are summed from hours. */
const STORED_WIDTHS = [INTERVAL_MS.minute, INTERVAL_MS.hour];

export const COUNTS_TABLE = `
  CREATE TABLE counts (
    width INTEGER, start INTEGER, upstream TEXT, tool TEXT, allowed INTEGER NOT NULL, denied INTEGER NOT NULL,
    PRIMARY KEY (width, start, upstream, tool)
  ) WITHOUT ROWID`;

export interface CountQuery {
  interval: keyof typeof INTERVAL_MS;
  since: number;
  until: number;
  upstream?: string | undefined;
  tool?: string | undefined;
  /** "time" sums each interval over all upstreams and tools, and leaves both empty. */
  by?: "tool" | "time";
}

/** `tool` is empty for requests other than tool calls. */
export type Count = { start: number; upstream: string; tool: string; allowed: number; denied: number };

export function addCounts(sql: SqlStorage, events: AuditEvent[]): void {
  const counts = new Map<string, Count>();
  for (const { kind, time, upstream = "", tool = "", decision } of events) {
    if (kind !== "decision") continue;
    const minute = time.slice(0, "2000-01-01T00:00".length);
    const key = `${minute}${upstream.length} ${upstream}${tool}`;
    let count = counts.get(key);
    if (!count) {
      count = { start: Date.parse(`${minute}Z`), upstream, tool, allowed: 0, denied: 0 };
      counts.set(key, count);
    }
    count[decision === "allow" ? "allowed" : "denied"]++;
  }
  for (const { start, upstream, tool, allowed, denied } of counts.values()) {
    for (const width of STORED_WIDTHS) {
      sql.exec(
        `INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET allowed = allowed + excluded.allowed, denied = denied + excluded.denied`,
        ...[width, start - (start % width), upstream, tool, allowed, denied],
      );
    }
  }
}

/** Whole intervals, oldest first: each one that overlaps the range. */
export function readCounts(sql: SqlStorage, query: CountQuery): { counts: Count[]; truncated: boolean } {
  const interval = INTERVAL_MS[query.interval];
  const names = query.by === "time" ? "'' AS upstream, '' AS tool" : "upstream, tool";
  const counts = sql
    .exec<Count>(
      `SELECT start - start % ?1 AS start, ${names}, sum(allowed) AS allowed, sum(denied) AS denied FROM counts
       WHERE width = ?2 AND start >= ?3 AND start < ?4 AND (?5 IS NULL OR upstream = ?5) AND (?6 IS NULL OR tool = ?6)
       GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT ?7`,
      interval,
      Math.min(interval, INTERVAL_MS.hour),
      Math.floor(query.since / interval) * interval,
      Math.ceil(query.until / interval) * interval,
      query.upstream ?? null,
      query.tool ?? null,
      MAX_ROWS + 1,
    )
    .toArray();
  return { counts: counts.slice(0, MAX_ROWS), truncated: counts.length > MAX_ROWS };
}

export function pruneCounts(sql: SqlStorage, cutoff: number): void {
  for (const width of STORED_WIDTHS)
    sql.exec("DELETE FROM counts WHERE width = ? AND start < ?", width, cutoff - width);
}
