import { pause } from "../tenants/deadline.ts";
import type { GrowingBytes } from "./chunks.ts";
import { RelayError } from "./errors.ts";
import { MAX_HELD_BYTES, MAX_REQUEST_BYTES, SMALL_MESSAGE_BYTES } from "./limits.ts";
import { CODE } from "./protocol.ts";

const MEDIUM_BYTES = 1024 * 1024;
/** A message gives up when no place in its pool has come free for this long, or after the longest wait in all. */
const STUCK_MS = 30_000;
const LONGEST_WAIT_MS = 120_000;
/** A request that the runtime cancels runs no more code, so a place lapses unless its holder keeps renewing it. */
const RENEW_MS = 5000;

interface Place {
  pool: Pool;
  tenant: string;
  bytes: number;
  renewedAt: number;
}

class Pool {
  readonly largest: number;
  readonly places = new Set<Place>();
  readonly #budget: number;
  freedAt = 0;

  constructor(largest: number, budget: number) {
    this.largest = largest;
    this.#budget = budget;
  }

  /** No tenant gets more than half of the budget. */
  take(tenant: string, bytes: number): Place | undefined {
    const now = Date.now();
    let [total, own] = [bytes, bytes];
    for (const place of this.places) {
      if (place.renewedAt < now - 3 * RENEW_MS && this.places.delete(place)) continue;
      total += place.bytes;
      if (place.tenant === tenant) own += place.bytes;
    }
    if (total > this.#budget || own > this.#budget / 2) return undefined;
    const place = { pool: this, tenant, bytes, renewedAt: now };
    this.places.add(place);
    return place;
  }
}

/** A holder only ever waits for a pool later in this order, so holders cannot wait on each other in a circle. */
const POOLS = {
  request: [new Pool(MEDIUM_BYTES, 8 * MEDIUM_BYTES), new Pool(MAX_REQUEST_BYTES, 2 * MAX_REQUEST_BYTES)],
  answer: [new Pool(MEDIUM_BYTES, 8 * MEDIUM_BYTES), new Pool(MAX_HELD_BYTES, 2 * MAX_HELD_BYTES)],
};

/**
 * Room for one large message. An isolate has 128 MB for all its requests, so large messages take turns: the others
 * wait unread, which pushes back on their senders.
 */
export class Room {
  readonly #pools: Pool[];
  readonly #tenant: string;
  #place: Place | undefined;
  #renewal: ReturnType<typeof setInterval> | undefined;

  constructor(kind: keyof typeof POOLS, tenant: string) {
    this.#pools = POOLS[kind];
    this.#tenant = tenant;
  }

  /** Reads the rest of a message into `gathered`, as there is room. Undefined as soon as it is past the limit. */
  async gather(
    gathered: GrowingBytes,
    read: () => Promise<Uint8Array | undefined>,
    statedBytes: number | undefined,
  ): Promise<Uint8Array | undefined> {
    for (let piece: Uint8Array | undefined = new Uint8Array(0); piece; piece = await read()) {
      const bytes = statedBytes ?? gathered.length + piece.length;
      const pool = this.#pools.find(({ largest }) => bytes <= largest);
      if (!pool) return undefined;
      if (bytes > (this.#place?.bytes ?? SMALL_MESSAGE_BYTES)) await this.#enter(pool, statedBytes ?? pool.largest);
      gathered.append(piece, statedBytes);
    }
    if (this.#place) this.#place.bytes = gathered.length;
    return gathered.bytes;
  }

  async #enter(pool: Pool, bytes: number): Promise<void> {
    const since = Date.now();
    for (; Date.now() < Math.min(Math.max(since, pool.freedAt) + STUCK_MS, since + LONGEST_WAIT_MS); await pause()) {
      const place = pool.take(this.#tenant, bytes);
      if (!place) continue;
      this.leave();
      this.#place = place;
      this.#renewal = setInterval(() => Object.assign(place, { renewedAt: Date.now() }), RENEW_MS);
      return;
    }
    throw new RelayError(503, CODE.upstreamFailed, "gateway_busy", "Too many large messages are under way at once.");
  }

  leave(): void {
    if (this.#renewal !== undefined) clearInterval(this.#renewal);
    if (this.#place?.pool.places.delete(this.#place)) this.#place.pool.freedAt = Date.now();
    this.#place = undefined;
  }
}
