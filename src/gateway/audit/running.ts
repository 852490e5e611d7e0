import type { Gateway } from "../context.ts";
import { enqueue, flushAudit } from "./queue.ts";

/** Past this the oldest goes to the trail unfinished. Its request may have died without a word. */
const MAX_RUNNING = 5_000;
/** An isolate that is still running this long after it prepared to stop is not stopping. */
const STOPPING_MS = 60_000;

// A list of our own: a Set that every call enters and leaves keeps each one's garbage until a full collection.
let oldest: RunningEvent | undefined;
let newest: RunningEvent | undefined;
let count = 0;
let stoppingUntil = 0;

/** A decision that is in the log, and goes to the trail when its request ends. */
export class RunningEvent {
  readonly #gateway: Gateway;
  readonly #objectId: string;
  readonly #decidedAt: number;
  #line: string | undefined;
  #older = newest;
  #newer: RunningEvent | undefined;

  constructor(gateway: Gateway, objectId: string, line: string, decidedAt: number) {
    this.#gateway = gateway;
    this.#objectId = objectId;
    this.#line = line;
    this.#decidedAt = decidedAt;
    if (newest) newest.#newer = this;
    newest = this;
    oldest ??= this;
    if (++count > MAX_RUNNING) oldest.finish("unknown");
  }

  /** Queues the event with its outcome and duration. Only the first call counts. */
  finish(outcome: string | number): void {
    const line = this.#line;
    if (line === undefined) return;
    if (this.#older) this.#older.#newer = this.#newer;
    else oldest = this.#newer;
    if (this.#newer) this.#newer.#older = this.#older;
    else newest = this.#older;
    this.#line = this.#older = this.#newer = undefined;
    count--;
    const ending = `,"outcome":${JSON.stringify(outcome)},"durationMs":${Date.now() - this.#decidedAt}}`;
    enqueue(this.#gateway, this.#objectId, line.slice(0, -1) + ending);
  }
}

export function hasRunningCalls(): boolean {
  return count > 0;
}

/**
 * workerd ends as soon as its last connection closes, without regard for `waitUntil`. So this stores all that is
 * known now, and from here on `storedIfStopping` holds each answer back until its event is stored too.
 */
export function prepareToStop(gateway: Gateway): Promise<void> {
  stoppingUntil = Date.now() + STOPPING_MS;
  return storeAll(gateway);
}

async function storeAll(gateway: Gateway): Promise<void> {
  while (oldest) oldest.finish("unknown");
  await flushAudit(gateway);
}

/** Undefined, with nothing to wait for, unless the isolate is stopping. */
export function storedIfStopping(gateway: Gateway): Promise<void> | undefined {
  // A failure is in the log, as is the event.
  return stoppingUntil !== 0 && Date.now() < stoppingUntil ? storeAll(gateway).catch(() => undefined) : undefined;
}
