import { connectionLost, failure, RelayError } from "./errors.ts";

/** The timer is first set no further ahead than this, so that an alarm for this long needs no new one. */
export const FIRST_TICK_MS = 1000;

export interface Alarm {
  at: number;
  /** Undefined once it has rung or been cancelled. */
  act: (() => void) | undefined;
}

/**
 * Bounds how long one request waits on its upstream. It races promises instead of aborting them: an AbortSignal
 * on fetch costs a quarter of a bare forwarded call, and the runtime drops the fetch with the request anyway.
 * Timers are dear too, so the request's other alarms share this one.
 */
export class Deadline {
  readonly #seconds: number;
  #due = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerAt = 0;
  #rejectWait: ((error: RelayError) => void) | undefined;
  #alarms: Alarm[] = [];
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
      this.#wakeBy(this.#due);
    });
  }

  /** Runs `act` after `ms`, whether or not the request has ended by then. */
  alarm(ms: number, act: () => void): Alarm {
    const alarm = { at: Date.now() + ms, act };
    this.#alarms.push(alarm);
    this.#wakeBy(alarm.at);
    return alarm;
  }

  cancel(alarm: Alarm): void {
    alarm.act = undefined;
    if (!this.#rejectWait) this.pause();
  }

  /** Fails the current wait and every later one. */
  end(error: RelayError): void {
    this.ended ??= error;
    this.#rejectWait?.(error);
  }

  /** Stops timing the upstream, until the next wait. */
  pause(): void {
    this.#rejectWait = undefined;
    if (this.#timer === undefined || this.#alarms.some(isSet)) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #wakeBy(at: number): void {
    if (this.#timer !== undefined && at >= this.#timerAt) return;
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    const now = Date.now();
    const furthest = this.#timerAt === 0 ? FIRST_TICK_MS : Math.max(this.#seconds * 1000, FIRST_TICK_MS);
    this.#timerAt = Math.min(at, now + furthest);
    this.#timer = setTimeout(() => this.#tick(), this.#timerAt - now);
  }

  #tick(): void {
    const now = Date.now();
    this.#timer = undefined;
    for (const alarm of this.#alarms) {
      const { at, act } = alarm;
      if (!act) continue;
      if (at > now) this.#wakeBy(at);
      else {
        alarm.act = undefined;
        act();
      }
    }
    this.#alarms = this.#alarms.filter(isSet);
    if (this.#rejectWait && now < this.#due) this.#wakeBy(this.#due);
    else this.#rejectWait?.(this.#timeout());
  }

  #timeout(): RelayError {
    const message = `The upstream was silent for ${this.#seconds} s, the policy's timeoutSeconds. A call may or may not have run.`;
    return failure("upstream_timeout", message);
  }
}

function isSet({ act }: Alarm): boolean {
  return act !== undefined;
}
