import type { Renewal } from "./oauth/token-endpoint.ts";

/** A passing fault should cost no more than the calls that met it. */
const IMMEDIATE_RETRIES = 2;
const FIRST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 30_000;

interface Failures {
  terms: string;
  count: number;
  retryAt: number;
  last: Renewal;
}

/** Spares a token endpoint that keeps failing. One object's renewals of one slot must run in turn. */
export class BackOff {
  readonly #bySlot = new Map<string, Failures>();

  /** During a pause, gives the last failure again. Other `terms`, such as a new secret, are tried at once. */
  async attempt(slot: string, terms: string, renew: () => Promise<Renewal>): Promise<Renewal> {
    const known = this.#bySlot.get(slot);
    const earlier = known?.terms === terms ? known : undefined;
    if (earlier && Date.now() < earlier.retryAt) return earlier.last;

    const last = await renew();
    if (last.status === "failed") {
      const count = (earlier?.count ?? 0) + 1;
      const doublings = count - IMMEDIATE_RETRIES - 1;
      const pauseMs = doublings < 0 ? 0 : Math.min(FIRST_PAUSE_MS * 2 ** doublings, LONGEST_PAUSE_MS);
      this.#bySlot.set(slot, { terms, count, retryAt: Date.now() + pauseMs, last });
    } else {
      this.#bySlot.delete(slot);
    }
    return last;
  }
}
