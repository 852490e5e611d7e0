import { connectionLost, failure, RelayError } from "./errors.ts";

/**
 * Bounds how long one request waits on its upstream. It races promises instead of aborting them: an AbortSignal
 * on fetch costs a quarter of a bare forwarded call, and the runtime drops the fetch with the request anyway.
 */
export class Deadline {
  readonly #seconds: number;
  #due = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #rejectWait: ((error: RelayError) => void) | undefined;
  #slow: { at: number; act: () => void } | undefined;
  /** Set by `end`. */
  ended: RelayError | undefined;

  constructor(seconds: number) {
    this.#seconds = seconds;
    this.renew();
  }

  /** Starts the allowance afresh, with `seconds` if that is longer. It never shortens what is left. */
  renew(seconds = 0): void {
    this.#due = Math.max(this.#due, Date.now() + Math.max(this.#seconds, seconds) * 1000);
  }

  /** Waits for one step of upstream I/O. Steps of a request never overlap. */
  wait<T>(step: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      step.then(resolve, (error) => reject(error instanceof RelayError ? error : connectionLost()));
      if (this.ended) return reject(this.ended);
      this.#rejectWait = reject;
      this.#timer ??= this.#arm();
    });
  }

  /** Runs `act` if the upstream is still being waited for after `ms`. It shares the one timer, as timers are dear. */
  ifSlowerThan(ms: number, act: () => void): void {
    this.#slow = { at: Date.now() + ms, act };
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = this.#arm();
  }

  /** Fails the current wait and every later one. */
  end(error: RelayError): void {
    this.ended ??= error;
    this.#rejectWait?.(error);
  }

  /** Drops the timer, until the next wait. */
  pause(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #arm(): ReturnType<typeof setTimeout> {
    const next = Math.min(this.#due, this.#slow?.at ?? Number.POSITIVE_INFINITY);
    return setTimeout(() => this.#tick(), Math.min(next - Date.now(), this.#seconds * 1000));
  }

  #tick(): void {
    const slow = this.#slow;
    if (slow && Date.now() >= slow.at) {
      this.#slow = undefined;
      slow.act();
    }
    this.#timer = Date.now() < this.#due ? this.#arm() : undefined;
    if (this.#timer !== undefined) return;
    const message = `The upstream was silent for ${this.#seconds} s, the policy's timeoutSeconds. A call may or may not have run.`;
    this.#rejectWait?.(failure("upstream_timeout", message));
  }
}
