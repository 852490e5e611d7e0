import { hasRunningCalls, prepareToStop } from "./audit/running.ts";
import type { Gateway } from "./context.ts";

const POLL_MS = 20;

let drainingUntil = 0;

/** While it is, the relay takes no new request, and ends the streams that would never end by themselves. */
export function isDraining(): boolean {
  return drainingUntil !== 0 && Date.now() < drainingUntil;
}

/** The first half of a clean stop: running calls get `seconds` to end, so that the trail has their outcomes. */
export async function drain(gateway: Gateway, seconds: number): Promise<void> {
  drainingUntil = Date.now() + seconds * 1000;
  while (hasRunningCalls() && isDraining()) await scheduler.wait(POLL_MS);
  await prepareToStop(gateway);
}
