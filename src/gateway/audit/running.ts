import type { Gateway } from "../context.ts";
import { flushAudit } from "./queue.ts";

/** Queues a decision's event, with how its request ended. */
export type Finish = (outcome?: string | number) => void;

/** Past this the oldest goes to the trail unfinished. Its request may have died without a word. */
const MAX_RUNNING = 5_000;

const running = new Set<Finish>();
let isStopping = false;

/** Gives a function that calls `finish` at most once. If the isolate cannot wait for that, the outcome is "unknown". */
export function whileRunning(finish: Finish): Finish {
  const once: Finish = (outcome) => {
    if (running.delete(once)) finish(outcome);
  };
  running.add(once);
  if (running.size > MAX_RUNNING) running.values().next().value?.("unknown");
  return once;
}

export function hasRunningCalls(): boolean {
  return running.size > 0;
}

/**
 * workerd ends as soon as its last connection closes, without regard for `waitUntil`. So this stores all that is
 * known now, and from here on `storedIfStopping` holds each answer back until its event is stored too.
 */
export async function prepareToStop(gateway: Gateway): Promise<void> {
  isStopping = true;
  for (const finish of running) finish("unknown");
  await flushAudit(gateway);
}

/** Undefined, with nothing to wait for, unless the isolate is stopping. */
export function storedIfStopping(gateway: Gateway): Promise<void> | undefined {
  // A failure is in the log, as is the event.
  return isStopping ? prepareToStop(gateway).catch(() => undefined) : undefined;
}
