import { useRef } from "preact/hooks";
import type { Circumstances } from "../../policy/reasons.ts";
import type { Params } from "../route.ts";
import type { Session } from "../session.ts";
import { type Load, useLoad } from "../use-load.ts";

export const LIVE_MS = 2000;
const PAGE = 100;

export interface AuditEvent extends Circumstances {
  id: string;
  time: string;
  /** "decision", or the kind of change. */
  kind: string;
  decision: "allow" | "deny";
  reason: string;
  advice?: string;
  subject?: string;
  issuer?: string;
  by?: string;
  requestId?: string;
  approvalId?: string;
  policyVersion?: number;
  outcome?: string | number;
  durationMs?: number;
}

export interface Trail {
  /** Newest first. */
  events: AuditEvent[];
  /** Where older events continue, if there can be any. */
  cursor?: string;
  /** The id of the whole trail's newest event when this was read. */
  head?: string;
}

interface TrailOptions {
  /** What is asked for. When it changes, the list starts again. */
  key: string;
  query(): Params;
  live: boolean;
}

/** The newest matching events. A poll reads only what has arrived since the last, however large the trail is. */
export function useTrail(session: Session, { key, query, live }: TrailOptions): Load<Trail> & { showOlder(): void } {
  const size = useRef({ key, wanted: PAGE, extend: false });
  if (size.current.key !== key) size.current = { key, wanted: PAGE, extend: false };

  async function load(signal: AbortSignal, previous: Trail | undefined): Promise<Trail> {
    const read = async (params: Params, limit = PAGE): Promise<Trail> => {
      const page = await session.call<Trail>("/audit", { query: { ...params, limit }, signal });
      return { ...page, events: page.events.map(withoutNulls) };
    };
    if (previous && size.current.extend) {
      const older = await read({ ...query(), cursor: previous.cursor });
      const events = [...previous.events, ...older.events];
      size.current = { key, wanted: Math.max(PAGE, events.length), extend: false };
      return { ...previous, events, cursor: older.cursor };
    }
    if (previous && !live) return previous;

    const head = (await read({}, 1)).events[0]?.id;
    if (previous && previous.head === head) return previous;
    const arrived = previous?.head && (await read({ ...query(), order: "asc", cursor: previous.head }));
    if (!arrived || arrived.cursor) return { ...(await read(query())), head };

    const newest = Number(previous.events[0]?.id ?? -1);
    const all = [...arrived.events.filter(({ id }) => Number(id) > newest).reverse(), ...previous.events];
    const events = all.slice(0, size.current.wanted);
    return { events, cursor: all.length > events.length ? events.at(-1)?.id : previous.cursor, head };
  }

  const trail = useLoad(load, [key], live ? LIVE_MS : undefined);
  function showOlder(): void {
    size.current.extend = true;
    trail.refresh();
  }
  return { ...trail, showOlder };
}

function withoutNulls(event: AuditEvent): AuditEvent {
  return Object.fromEntries(Object.entries(event).filter(([, value]) => value !== null)) as AuditEvent;
}
