import { type AuditEvent, FILTER_FIELDS } from "./event.ts";
import { addSignatures, candidates, dropSignaturesBefore, type Filters, SIGNATURES_TABLE } from "./signatures.ts";

/** Event number n is line `n % BLOCK_EVENTS` of block `n / BLOCK_EVENTS`, so this can never change. */
const BLOCK_EVENTS = 128;
/** One query goes no further than this, and leaves the rest to the next page. */
const MAX_SCANNED_EVENTS = 4_000_000;
const MAX_OPENED_BLOCKS = 1_024;

export const TRAIL_TABLES = `${SIGNATURES_TABLE};
  CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, earliest INTEGER NOT NULL, latest INTEGER NOT NULL, size INTEGER NOT NULL
  );
  CREATE TABLE block_lines (id INTEGER PRIMARY KEY, lines TEXT NOT NULL)`;

export interface TrailQuery {
  filters: Filters;
  /** Milliseconds since the epoch; `since` is included and `until` is not. */
  since: number;
  until: number;
  order: "asc" | "desc";
  /** The number of the last event that an earlier page covered. */
  cursor?: number | undefined;
  limit: number;
}

export interface TrailPage {
  events: (AuditEvent & { id: string })[];
  /** Present while the trail may hold further matches. */
  cursor?: number;
}

type Block = { id: number; earliest: number; latest: number; size: number };

/**
 * Events in the order of their arrival, in blocks. A row and a few indexes for each event would cost more than
 * relaying the call did, and could serve only the filters that an index foresaw. Here a query scans two bytes per
 * event and filter, in any combination, and opens only the blocks that hold a candidate.
 */
export class Trail {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** `events` are the parsed `lines`. */
  append(lines: string[], events: AuditEvent[]): void {
    const [last] = this.#sql.exec<Block>("SELECT * FROM blocks ORDER BY id DESC LIMIT 1").toArray();
    let open = last && last.size < BLOCK_EVENTS ? last : undefined;
    let first: number | undefined;
    for (let start = 0; start < lines.length; open = undefined) {
      const filled = open?.size ?? 0;
      const end = start + BLOCK_EVENTS - filled;
      const id = this.#write(open, lines.slice(start, end), events.slice(start, end));
      first ??= id * BLOCK_EVENTS + filled;
      start = end;
    }
    if (first !== undefined) addSignatures(this.#sql, first, events);
  }

  page(query: TrailQuery): TrailPage {
    const { filters, since, until, limit } = query;
    const events: TrailPage["events"] = [];
    const range = this.#range(query);
    if (!range) return { events };
    const { from, end, step } = range;
    const to = Math.abs(end - from) > MAX_SCANNED_EVENTS ? from + step * MAX_SCANNED_EVENTS : end;
    let block = { id: 0, lines: [] as string[] };
    let opened = 0;

    for (const number of candidates(this.#sql, filters, from, to, step)) {
      const id = Math.floor(number / BLOCK_EVENTS);
      if (id !== block.id) {
        if (opened++ === MAX_OPENED_BLOCKS) return { events, cursor: number - step };
        block = { id, lines: this.#lines(id) };
      }
      const event = parseLine(block.lines[number % BLOCK_EVENTS]);
      if (!event || !passes(event, filters) || !isWithin(event, since, until)) continue;
      if (events.length === limit) return { events, cursor: number - step };
      events.push({ id: String(number), ...event });
    }
    return to === end ? { events } : { events, cursor: to };
  }

  /** Deletes the events from before `cutoff`. In a block that also has newer ones they leave empty lines. */
  prune(cutoff: number): void {
    this.#drop("SELECT id FROM blocks WHERE latest < ?", cutoff);
    for (const { id } of this.#sql.exec<Block>("SELECT id FROM blocks WHERE earliest < ?", cutoff).toArray()) {
      const lines = this.#lines(id).map((line) => {
        const event = parseLine(line);
        return event && isWithin(event, cutoff, Infinity) ? line : "";
      });
      this.#sql.exec("UPDATE block_lines SET lines = ? WHERE id = ?", lines.join("\n"), id);
      this.#sql.exec("UPDATE blocks SET earliest = ? WHERE id = ?", cutoff, id);
    }
  }

  /** Makes room for about this many events. */
  dropOldest(events: number): void {
    this.#drop("SELECT id FROM blocks ORDER BY id LIMIT ?", 1 + Math.ceil(events / BLOCK_EVENTS));
  }

  #drop(selection: string, parameter: number): void {
    for (const table of ["block_lines", "blocks"])
      this.#sql.exec(`DELETE FROM ${table} WHERE id IN (${selection})`, parameter);
    const { id } = this.#sql.exec<{ id: number | null }>("SELECT min(id) AS id FROM blocks").one();
    dropSignaturesBefore(this.#sql, id === null ? Number.MAX_SAFE_INTEGER : id * BLOCK_EVENTS);
  }

  /** The first and last event numbers, in the query's order, that its times and its cursor leave. */
  #range({ since, until, order, cursor }: TrailQuery): { from: number; end: number; step: number } | undefined {
    const [oldest, newest] = ["ASC", "DESC"].flatMap((direction) =>
      this.#sql
        .exec<Block>(
          `SELECT * FROM blocks WHERE latest >= ? AND earliest < ? ORDER BY id ${direction} LIMIT 1`,
          since,
          until,
        )
        .toArray(),
    );
    if (!oldest || !newest) return undefined;
    const [lowest, highest] = [oldest.id * BLOCK_EVENTS, newest.id * BLOCK_EVENTS + newest.size - 1];
    const range =
      order === "asc"
        ? { from: Math.max(lowest, (cursor ?? 0) + 1), end: highest, step: 1 }
        : { from: Math.min(highest, (cursor ?? Infinity) - 1), end: lowest, step: -1 };
    return (range.end - range.from) * range.step >= 0 ? range : undefined;
  }

  /** Adds to the open block, or else starts one, and gives its id. */
  #write(open: Block | undefined, lines: string[], events: AuditEvent[]): number {
    // Times in this format sort as text, which is far cheaper than parsing each.
    const times = events.map((event) => event.time).sort();
    const { id } = this.#sql
      .exec<{ id: number }>(
        "INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?) RETURNING id",
        open?.id ?? null,
        Math.min(Date.parse(times[0] as string), open?.earliest ?? Infinity),
        Math.max(Date.parse(times.at(-1) as string), open?.latest ?? 0),
        (open?.size ?? 0) + events.length,
      )
      .one();
    this.#sql.exec(
      "INSERT INTO block_lines VALUES (?, ?) ON CONFLICT DO UPDATE SET lines = lines || char(10) || excluded.lines",
      id,
      lines.join("\n"),
    );
    return id;
  }

  #lines(id: number): string[] {
    const [row] = this.#sql.exec<{ lines: string }>("SELECT lines FROM block_lines WHERE id = ?", id).toArray();
    return row?.lines.split("\n") ?? [];
  }
}

function parseLine(line: string | undefined): AuditEvent | undefined {
  return line ? JSON.parse(line) : undefined;
}

function passes(event: AuditEvent, filters: Filters): boolean {
  return FILTER_FIELDS.every((field) => filters[field] === undefined || filters[field] === event[field]);
}

function isWithin(event: AuditEvent, since: number, until: number): boolean {
  const time = Date.parse(event.time);
  return time >= since && time < until;
}
