// A legacy client cancels by a second request. On a direct link that passes through; on any other, the relay must
// find the first, wherever it runs, and cancel it in the upstream's own way.
import { userObject } from "../../tenants/user-stub.ts";
import { failure } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Place } from "./place.ts";

/** Calls that end sooner never touch the user's object. */
const WATCH_AFTER_MS = 200;

function callKey({ name, caller }: Exchange, place: Place, id: string): string {
  return JSON.stringify([name, place.nonce ?? [caller.actor, caller.app, caller.expiresAt], JSON.parse(id)]);
}

export async function cancelCall(exchange: Exchange, place: Place, id: string): Promise<void> {
  const { gateway, tenant, caller } = exchange;
  await userObject(gateway.env, tenant, caller.user).sessions.cancel(callKey(exchange, place, id), Date.now());
}

export function watchForCancellation(exchange: Exchange, place: Place, id: string, startedAt: number): void {
  const { gateway, tenant, caller } = exchange;
  const watch = async (): Promise<void> => {
    while (!exchange.isClosed) {
      const { sessions } = userObject(gateway.env, tenant, caller.user);
      const cancelled = await sessions.isCancelled(callKey(exchange, place, id), startedAt);
      if (cancelled) exchange.interrupt(failure("cancelled", "The client cancelled the request."));
    }
  };
  // Should the object fail, the call still ends by its deadline.
  const timer = setTimeout(() => watch().catch(() => {}), WATCH_AFTER_MS);
  exchange.onClose(() => clearTimeout(timer));
}
