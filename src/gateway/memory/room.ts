import { MAX_HELD_BYTES, MAX_REQUEST_BYTES } from "../relay/limits.ts";
import { MESSAGE_BYTES } from "./budget.ts";
import { NO_SIZE, type Place, Pool, RENEW_MS, type Size } from "./pool.ts";

/** A message gives up when no holder in its pool has left for this long, or after the longest wait in all. */
const STUCK_MS = 30_000;
const LONGEST_WAIT_MS = 120_000;

export class NoRoom extends Error {
  constructor() {
    super("Too many large messages are under way at once.");
  }
}

function kind(limit: number, weight: number, budget: number): { limit: number; weight: number; pool: Pool } {
  return { limit, weight, pool: new Pool(budget, limit * weight) };
}

/**
 * `weight` is the memory that a byte of a message takes. Text takes two for each, unless all of it is ASCII, and a
 * request is also held as the bytes that are sent on. An answer never waits for a request, so the pools are apart.
 */
const KINDS = {
  request: kind(MAX_REQUEST_BYTES, 3, MESSAGE_BYTES.request),
  answer: kind(MAX_HELD_BYTES, 2, MESSAGE_BYTES.answer),
};

/** Room for one large message. Those that find none wait unread, which pushes back on their senders. */
export class Room {
  readonly #kind: (typeof KINDS)[keyof typeof KINDS];
  readonly #place: Place;
  #renewal: ReturnType<typeof setInterval> | undefined;
  #waiting: { since: number; reject: (error: NoRoom) => void } | undefined;

  /** A message of up to `privilegedBytes` finds room even when the tenant's ordinary ones hold its whole share. */
  constructor(name: keyof typeof KINDS, tenant: string, privilegedBytes = 0) {
    this.#kind = KINDS[name];
    this.#place = { tenant, beyondShare: privilegedBytes * this.#kind.weight, renewedAt: 0, ...NO_SIZE };
  }

  /** The longest message of its kind. */
  get limit(): number {
    return this.#kind.limit;
  }

  /** Takes room for this many bytes of a message, if there is any right now. */
  tryTake(bytes: number, isGrowing = false): boolean {
    const { pool } = this.#kind;
    this.#place.renewedAt = Date.now();
    this.#renewal ??= setInterval(() => this.#renew(), RENEW_MS);
    pool.sweep();
    return pool.resize(this.#place, this.#sizeOf(bytes, isGrowing));
  }

  /** For a holder that can do without, and may stay for any time: it takes nothing that a message could need. */
  tryTakeSpare(bytes: number): boolean {
    const { pool, weight } = this.#kind;
    return pool.canSpare(this.#place, bytes * weight) && this.tryTake(bytes);
  }

  /** Takes room in its turn. @throws NoRoom */
  async take(bytes: number, isGrowing = false): Promise<void> {
    if (this.tryTake(bytes, isGrowing)) return;
    // The promise is this request's own, so the runtime brings it back here when another one resolves it.
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    this.#waiting = { since: Date.now(), reject };
    this.#kind.pool.enqueue(this.#place, this.#sizeOf(bytes, isGrowing), () => {
      this.#waiting = undefined;
      resolve();
    });
    await promise;
  }

  /** Gives back what the message turns out not to need, now that its `bytes` are `text`. */
  settle(bytes: number, text: string): void {
    const { pool, weight } = this.#kind;
    const needed = bytes * (text.length === bytes ? weight - 1 : weight);
    pool.resize(this.#place, { bytes: Math.min(needed, this.#place.bytes), isGrowing: false });
  }

  leave(): void {
    if (this.#renewal === undefined) return;
    clearInterval(this.#renewal);
    this.#renewal = undefined;
    this.#waiting?.reject(new NoRoom());
    this.#waiting = undefined;
    this.#kind.pool.leave(this.#place);
  }

  #sizeOf(bytes: number, isGrowing: boolean): Size {
    return { bytes: bytes * this.#kind.weight, isGrowing };
  }

  #renew(): void {
    const now = Date.now();
    const { pool } = this.#kind;
    this.#place.renewedAt = now;
    pool.sweep();
    const since = this.#waiting?.since ?? now;
    if (now >= Math.min(Math.max(since, pool.freedAt) + STUCK_MS, since + LONGEST_WAIT_MS)) this.leave();
  }
}
