import { MiB } from "./budget.ts";
import { lendToMessages } from "./caches.ts";

export interface Size {
  bytes: number;
  /** The message's length is not known yet, so it may ask for more. */
  isGrowing: boolean;
}

export interface Place extends Size {
  readonly tenant: string;
  /** How far this place may take its tenant past its share. */
  readonly beyondShare: number;
  renewedAt: number;
}

/** A request that the runtime cancels runs no more code, so a place lapses unless its holder keeps renewing it. */
export const RENEW_MS = 5000;
/** What a tenant may hold beside one message of the largest size. */
const SPARE_BYTES = 3 * MiB;
export const NO_SIZE: Size = { bytes: 0, isGrowing: false };

/** Memory that messages take turns in. One tenant cannot fill it, and holders cannot wait on each other in a circle. */
export class Pool {
  readonly #budget: number;
  readonly #largest: number;
  readonly #holders = new Set<Place>();
  /** Oldest first. */
  readonly #waiting = new Map<Place, { wanted: Size; admit: () => void }>();
  readonly #byTenant = new Map<string, number>();
  #total = 0;
  #sweptAt = 0;
  /** When a holder last left. */
  freedAt = 0;

  constructor(budget: number, largest: number) {
    this.#budget = budget;
    this.#largest = largest;
  }

  /** Changes a place's size, if there is room. There always is for less. */
  resize(place: Place, wanted: Size): boolean {
    const isFreeing = wanted.bytes < place.bytes || (place.isGrowing && !wanted.isGrowing);
    if (wanted.bytes > place.bytes && !this.#fits(place, wanted)) return false;
    this.#set(place, wanted);
    if (isFreeing) this.#admitWaiting();
    return true;
  }

  /** Whether a message of the largest size would still fit, if the place had this many bytes. */
  canSpare(place: Place, bytes: number): boolean {
    return this.#fits(place, { bytes: bytes + this.#largest, isGrowing: false });
  }

  /** Calls `admit` once the place has the size. That happens in whichever request made the room. */
  enqueue(place: Place, wanted: Size, admit: () => void): void {
    this.#waiting.set(place, { wanted, admit });
  }

  leave(place: Place): void {
    this.#waiting.delete(place);
    if (place.bytes > 0) this.freedAt = Date.now();
    this.resize(place, NO_SIZE);
  }

  /** Frees the places that have lapsed. */
  sweep(): void {
    const now = Date.now();
    if (now - this.#sweptAt < RENEW_MS) return;
    this.#sweptAt = now;
    for (const place of [...this.#waiting.keys(), ...this.#holders]) {
      if (now - place.renewedAt > 3 * RENEW_MS) this.leave(place);
    }
  }

  #fits(place: Place, { bytes, isGrowing }: Size): boolean {
    const share = this.#largest + SPARE_BYTES + place.beyondShare;
    const more = bytes - place.bytes;
    if (this.#total + more > this.#budget || (this.#byTenant.get(place.tenant) ?? 0) + more > share) return false;
    if (!isGrowing) return true;
    const growing = [...this.#holders].filter((other) => other.isGrowing && other !== place);
    const own = growing.filter(({ tenant }) => tenant === place.tenant);
    return this.#oneCanFinish(bytes, growing, this.#budget) && this.#oneCanFinish(bytes, own, share);
  }

  /** Whether the longest of the growing messages could reach the largest size while the others wait. */
  #oneCanFinish(bytes: number, others: Place[], limit: number): boolean {
    const sizes = [bytes, ...others.map((place) => place.bytes)];
    return sizes.reduce((sum, size) => sum + size) - Math.max(...sizes) + this.#largest <= limit;
  }

  #admitWaiting(): void {
    for (const [place, { wanted, admit }] of this.#waiting) {
      if (!this.#fits(place, wanted)) continue;
      this.#waiting.delete(place);
      this.#set(place, wanted);
      admit();
    }
  }

  #set(place: Place, { bytes, isGrowing }: Size): void {
    const more = bytes - place.bytes;
    const own = (this.#byTenant.get(place.tenant) ?? 0) + more;
    if (own > 0) this.#byTenant.set(place.tenant, own);
    else this.#byTenant.delete(place.tenant);
    if (bytes > 0) this.#holders.add(place);
    else this.#holders.delete(place);
    place.bytes = bytes;
    place.isGrowing = isGrowing;
    this.#total += more;
    lendToMessages(more);
  }
}
