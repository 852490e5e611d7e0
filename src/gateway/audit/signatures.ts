import { type AuditEvent, FILTER_FIELDS, type FilterField } from "./event.ts";

export type Filters = Partial<Record<FilterField, string>>;

/** A row has the hashes of one field for this many events. Stored rows depend on it. */
const SEGMENT_EVENTS = 4096;

export const SIGNATURES_TABLE = `
  CREATE TABLE signatures (field TEXT, segment INTEGER, hashes BLOB NOT NULL, PRIMARY KEY (field, segment))`;

const segmentOf = (number: number): number => Math.floor(number / SEGMENT_EVENTS);

/** FNV-1a, folded to 16 bits. A collision costs a query some time, never a wrong answer. */
function hash(text = ""): number {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return (state ^ (state >>> 16)) & 0xffff;
}

function readHashes(sql: SqlStorage, field: FilterField, segment: number): Uint16Array {
  const query = "SELECT hashes FROM signatures WHERE field = ? AND segment = ?";
  const [row] = sql.exec<{ hashes: ArrayBuffer }>(query, field, segment).toArray();
  return row ? new Uint16Array(row.hashes) : new Uint16Array(SEGMENT_EVENTS);
}

/** Apart from its caller, which runs too seldom for the engine to keep a loop in it compiled. */
function putHashes(hashes: Uint16Array, start: number, events: AuditEvent[], field: FilterField): void {
  let position = start;
  for (const event of events) hashes[position++] = hash(event[field]);
}

/** Stores a short hash of each field that queries filter on, for events numbered from `first` on. */
export function addSignatures(sql: SqlStorage, first: number, events: AuditEvent[]): void {
  for (let segment = segmentOf(first); segment <= segmentOf(first + events.length - 1); segment++) {
    const base = segment * SEGMENT_EVENTS;
    const own = events.slice(Math.max(0, base - first), base + SEGMENT_EVENTS - first);
    for (const field of FILTER_FIELDS) {
      const hashes = first > base ? readHashes(sql, field, segment) : new Uint16Array(SEGMENT_EVENTS);
      putHashes(hashes, Math.max(0, first - base), own, field);
      const upsert = "INSERT INTO signatures VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET hashes = excluded.hashes";
      sql.exec(upsert, field, segment, hashes.buffer);
    }
  }
}

/** The numbers of the events that may pass all the filters, from `from` to `to` in steps of 1 or -1. */
export function* candidates(
  sql: SqlStorage,
  filters: Filters,
  from: number,
  to: number,
  step: number,
): Generator<number> {
  const fields = FILTER_FIELDS.filter((field) => filters[field] !== undefined);
  const [lowest, highest] = [Math.min(from, to), Math.max(from, to)];
  const everyPosition = Array.from({ length: SEGMENT_EVENTS }, (_, position) => position);

  for (let segment = segmentOf(from); segment !== segmentOf(to) + step; segment += step) {
    let positions: number[] | undefined;
    for (const field of fields) {
      const [hashes, wanted] = [readHashes(sql, field, segment), hash(filters[field])];
      positions = positions?.filter((position) => hashes[position] === wanted) ?? positionsOf(wanted, hashes);
      if (positions.length === 0) break;
    }
    positions ??= everyPosition;
    for (const position of step > 0 ? positions : positions.toReversed()) {
      const number = segment * SEGMENT_EVENTS + position;
      if (number >= lowest && number <= highest) yield number;
    }
  }
}

function positionsOf(wanted: number, hashes: Uint16Array): number[] {
  const positions: number[] = [];
  for (let at = hashes.indexOf(wanted); at >= 0; at = hashes.indexOf(wanted, at + 1)) positions.push(at);
  return positions;
}

export function dropSignaturesBefore(sql: SqlStorage, number: number): void {
  for (const field of FILTER_FIELDS)
    sql.exec("DELETE FROM signatures WHERE field = ? AND segment < ?", field, segmentOf(number));
}
