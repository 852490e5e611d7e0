/** The fields that a query can ask for by exact value. It tries them in this order, so the most selective lead. */
export const FILTER_FIELDS = [
  "requestId",
  "subject",
  "tool",
  "app",
  "reason",
  "upstream",
  "method",
  "actor",
  "decision",
  "kind",
] as const;

export type FilterField = (typeof FILTER_FIELDS)[number];

/** An event as it is logged and stored: one line of flat JSON. */
export interface AuditEvent extends Partial<Record<FilterField, string>> {
  time: string;
  decision: "allow" | "deny";
}

const MAX_TEXT_LENGTH = 256;

/** Callers choose most names, so each is cut to a length at which a block of events still fits in a row. */
export function clip(text: string | undefined): string | undefined {
  return text === undefined || text.length <= MAX_TEXT_LENGTH ? text : `${text.slice(0, MAX_TEXT_LENGTH)}…`;
}
