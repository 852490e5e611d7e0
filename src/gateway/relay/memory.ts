import { pause } from "../tenants/deadline.ts";
import { RelayError } from "./errors.ts";
import { MAX_HELD_BYTES, MAX_REQUEST_BYTES, SMALL_MESSAGE_BYTES } from "./limits.ts";
import { CODE } from "./protocol.ts";

const MEDIUM_BYTES = 1024 * 1024;
const WAIT_MS = 30_000;
/** A request that the runtime cancels runs no more code, so its place must lapse by itself. */
const LAPSE_MS = 30_000;

interface Place {
  pool: Pool;
  tenant: string;
  lapses: number;
}

class Pool {
  readonly bytes: number;
  readonly places = new Set<Place>();
  readonly #size: number;

  constructor(bytes: number, size: number) {
    this.bytes = bytes;
    this.#size = size;
  }

  /** No tenant gets more than half of the places. */
  take(tenant: string): Place | undefined {
    const now = Date.now();
    let own = 0;
    for (const place of this.places) {
      if (place.lapses < now) this.places.delete(place);
      else if (place.tenant === tenant) own++;
    }
    if (this.places.size >= this.#size || own >= this.#size / 2) return undefined;
    const place = { pool: this, tenant, lapses: now + LAPSE_MS };
    this.places.add(place);
    return place;
  }
}

/** A holder only ever waits for a pool later in this order, so holders cannot wait on each other in a circle. */
const POOLS = {
  request: [new Pool(MEDIUM_BYTES, 8), new Pool(MAX_REQUEST_BYTES, 2)],
  answer: [new Pool(MEDIUM_BYTES, 8), new Pool(MAX_HELD_BYTES, 2)],
};

/**
 * Room for one large message. An isolate has 128 MB for all its requests, so large messages take turns: the others
 * wait unread, which pushes back on their senders.
 */
export class Room {
  readonly #pools: Pool[];
  readonly #tenant: string;
  #place: Place | undefined;

  constructor(kind: keyof typeof POOLS, tenant: string) {
    this.#pools = POOLS[kind];
    this.#tenant = tenant;
  }

  /** Resolves once `bytes` may be held. The caller has checked them against its limit. */
  async fit(bytes: number): Promise<void> {
    if (this.#place) this.#place.lapses = Date.now() + LAPSE_MS;
    if (bytes <= (this.#place?.pool.bytes ?? SMALL_MESSAGE_BYTES)) return;
    const pool = this.#pools.find((candidate) => bytes <= candidate.bytes);
    for (const giveUp = Date.now() + WAIT_MS; pool && Date.now() < giveUp; await pause()) {
      const place = pool.take(this.#tenant);
      if (!place) continue;
      this.leave();
      this.#place = place;
      return;
    }
    throw new RelayError(503, CODE.upstreamFailed, "gateway_busy", "Too many large messages are under way at once.");
  }

  leave(): void {
    this.#place?.pool.places.delete(this.#place);
    this.#place = undefined;
  }
}
