import type { AuditEvent } from "./event.ts";
import { candidateFinder, type Filters, passes, signaturesOf } from "./signatures.ts";

/** Event number n is line `n % BLOCK_EVENTS` of block `n / BLOCK_EVENTS`, so this can never change. */
const BLOCK_EVENTS = 128;
/** One query looks at the signatures of about two million events, and opens this many blocks, at most. */
const MAX_SCANNED_BLOCKS = 16_384;
const MAX_OPENED_BLOCKS = 1_024;

export const TRAIL_TABLES = `
  CREATE TABLE blocks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, earliest INTEGER NOT NULL, latest INTEGER NOT NULL, size INTEGER NOT NULL,
    signatures BLOB NOT NULL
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
  /** The number of the last event that this page covered, matching or not. */
  cursor: number | undefined;
  /** Whether the trail may hold further matches. */
  more: boolean;
}

type Block = { id: number; earliest: number; latest: number; size: number; signatures: ArrayBuffer };

/**
 * Events in the order of their arrival, in blocks. A row and a few indexes for each event would cost more than
 * relaying the call did, and could serve only the filters that an index foresaw. Here a query scans 20 bytes of
 * signature per event, for any combination of filters, and opens only the blocks that hold a candidate.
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
    for (let start = 0; start < lines.length; open = undefined) {
      const end = start + BLOCK_EVENTS - (open?.size ?? 0);
      this.#write(open, lines.slice(start, end), events.slice(start, end));
      start = end;
    }
  }

  page({ filters, since, until, order, cursor, limit }: TrailQuery): TrailPage {
    const forward = order === "asc";
    const from = cursor ?? (forward ? 0 : Number.MAX_SAFE_INTEGER);
    const blocks = this.#sql.exec<Pick<Block, "id" | "size" | "signatures">>(
      `SELECT id, size, signatures FROM blocks WHERE id ${forward ? ">=" : "<="} ? AND latest >= ? AND earliest < ?
       ORDER BY id ${forward ? "ASC" : "DESC"}`,
      Math.floor(from / BLOCK_EVENTS),
      since,
      until,
    );
    const findCandidates = candidateFinder(filters);
    const page: TrailPage = { events: [], cursor, more: true };
    let scanned = 0;
    let opened = 0;

    for (const block of blocks) {
      if (++scanned > MAX_SCANNED_BLOCKS || opened >= MAX_OPENED_BLOCKS) return page;
      const base = block.id * BLOCK_EVENTS;
      const positions = findCandidates(new Uint16Array(block.signatures));
      let lines: string[] | undefined;
      for (const position of forward ? positions : positions.reverse()) {
        if (forward ? base + position <= from : base + position >= from) continue;
        lines ??= this.#lines(block.id);
        const event = parseLine(lines[position]);
        if (!event || !passes(event, filters) || !isWithin(event, since, until)) continue;
        if (page.events.length === limit) return page;
        page.cursor = base + position;
        page.events.push({ id: String(page.cursor), ...event });
      }
      if (lines) opened++;
      page.cursor = forward ? base + block.size - 1 : base;
    }
    return { ...page, more: false };
  }

  /** Deletes the events from before `cutoff`. In a block that also has newer ones they leave empty lines. */
  prune(cutoff: number): void {
    this.#sql.exec("DELETE FROM block_lines WHERE id IN (SELECT id FROM blocks WHERE latest < ?)", cutoff);
    this.#sql.exec("DELETE FROM blocks WHERE latest < ?", cutoff);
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
    for (const table of ["blocks", "block_lines"]) {
      const blocks = 1 + Math.ceil(events / BLOCK_EVENTS);
      this.#sql.exec(`DELETE FROM ${table} WHERE id IN (SELECT id FROM ${table} ORDER BY id LIMIT ?)`, blocks);
    }
  }

  #write(open: Block | undefined, lines: string[], events: AuditEvent[]): void {
    // Times in this format sort as text, which is far cheaper than parsing each.
    const times = events.map((event) => event.time).sort();
    const before = new Uint16Array(open?.signatures ?? new ArrayBuffer(0));
    const added = signaturesOf(events);
    const signatures = new Uint16Array(before.length + added.length);
    signatures.set(before);
    signatures.set(added, before.length);

    const { id } = this.#sql
      .exec<{ id: number }>(
        "INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?) RETURNING id",
        open?.id ?? null,
        Math.min(Date.parse(times[0] as string), open?.earliest ?? Infinity),
        Math.max(Date.parse(times.at(-1) as string), open?.latest ?? 0),
        (open?.size ?? 0) + events.length,
        signatures.buffer,
      )
      .one();
    this.#sql.exec(
      "INSERT INTO block_lines VALUES (?, ?) ON CONFLICT DO UPDATE SET lines = lines || char(10) || excluded.lines",
      id,
      lines.join("\n"),
    );
  }

  #lines(id: number): string[] {
    return this.#sql.exec<{ lines: string }>("SELECT lines FROM block_lines WHERE id = ?", id).one().lines.split("\n");
  }
}

function parseLine(line: string | undefined): AuditEvent | undefined {
  return line ? JSON.parse(line) : undefined;
}

function isWithin(event: AuditEvent, since: number, until: number): boolean {
  const time = Date.parse(event.time);
  return time >= since && time < until;
}
