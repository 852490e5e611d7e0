/** An app that answers each update with a new value would otherwise be sent it back for ever. */
const MAX_REPAIRS = 3;

/** Answers count against the app's message rate, so a host that writes without pause must not ping without pause. */
const PAUSE_MS = 20;

/**
 * Finds the writes of an app that crossed an update of the host, after which each side would hold the other's value.
 *
 * A2UI's messages have no version or receipt. But messages keep their order, so an app that has answered a ping has
 * had every update sent before it. Until then a write to the same place may have crossed, and is repaired.
 */
export class Crossings {
  readonly #ping: () => Promise<unknown>;
  readonly #resend: (pointer: string) => void;
  /** Where updates went before the ping that is under way, and since. */
  #pinged = new Set<string>();
  #sent = new Set<string>();
  readonly #crossed = new Set<string>();
  #repairs = 0;
  #confirming = false;

  constructor(ping: () => Promise<unknown>, resend: (pointer: string) => void) {
    this.#ping = ping;
    this.#resend = resend;
  }

  hostWrote(pointer: string): void {
    this.#sent.add(pointer);
    this.#repairs = 0;
    if (this.#confirming) return;
    this.#confirming = true;
    // Deferred, so that one ping covers all the updates of one change.
    queueMicrotask(() => this.#confirm());
  }

  appWrote(pointer: string): void {
    const overlaps = (other: string): boolean => isWithin(pointer, other) || isWithin(other, pointer);
    if ([...this.#pinged, ...this.#sent].some(overlaps)) this.#crossed.add(pointer);
  }

  stop(): void {
    for (const pointers of [this.#pinged, this.#sent, this.#crossed]) pointers.clear();
  }

  async #confirm(): Promise<void> {
    while (this.#sent.size > 0) {
      this.#pinged = this.#sent;
      this.#sent = new Set();
      // An error is an answer too, and an app that gives none has had time enough.
      await this.#ping().catch(() => {});
      this.#pinged.clear();
      const crossed = [...this.#crossed];
      this.#crossed.clear();
      if (crossed.length > 0 && this.#repairs++ < MAX_REPAIRS) {
        for (const pointer of crossed) {
          this.#resend(pointer);
          this.#sent.add(pointer);
        }
      } else await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    this.#confirming = false;
  }
}

function isWithin(inner: string, outer: string): boolean {
  return `${inner}/`.startsWith(`${outer}/`);
}
