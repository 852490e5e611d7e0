import { type AuditEvent, FILTER_FIELDS, type FilterField } from "./event.ts";

export type Filters = Partial<Record<FilterField, string>>;

/** FNV-1a, folded to 16 bits. A collision costs a query some time, never a wrong answer. */
function hash(text = ""): number {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return (state ^ (state >>> 16)) & 0xffff;
}

/** For each event, a short hash of each field that queries filter on. */
export function signaturesOf(events: AuditEvent[]): Uint16Array {
  const signatures = new Uint16Array(events.length * FILTER_FIELDS.length);
  let offset = 0;
  for (const event of events) {
    for (const field of FILTER_FIELDS) signatures[offset++] = hash(event[field]);
  }
  return signatures;
}

/** Returns a function that gives the positions of the events that may pass all the filters. */
export function candidateFinder(filters: Filters): (signatures: Uint16Array) => number[] {
  const columns = FILTER_FIELDS.flatMap((field, column) => (filters[field] === undefined ? [] : [column]));
  const hashes = FILTER_FIELDS.map((field) => hash(filters[field]));
  const width = FILTER_FIELDS.length;
  return (signatures) => {
    const positions: number[] = [];
    events: for (let offset = 0; offset < signatures.length; offset += width) {
      for (const column of columns) if (signatures[offset + column] !== hashes[column]) continue events;
      positions.push(offset / width);
    }
    return positions;
  };
}

export function passes(event: AuditEvent, filters: Filters): boolean {
  return FILTER_FIELDS.every((field) => filters[field] === undefined || filters[field] === event[field]);
}
