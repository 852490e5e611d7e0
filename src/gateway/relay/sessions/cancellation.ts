// A legacy client cancels by a second request. On a direct link that passes through; on any other, the relay must
// find the first, wherever it runs, and cancel it in the upstream's own way.
import { sha256 } from "../../bytes.ts";
import { userObject } from "../../tenants/user-stub.ts";
import { failure } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Place } from "./place.ts";

/** Calls that end sooner never touch the user's object. */
const WATCH_AFTER_MS = 200;

/** A client that never shook hands with the relay is told from the user's others by its token. */
function callKey({ name }: Exchange, place: Place, headers: Headers, id: string): Promise<string> {
  return sha256(JSON.stringify([name, place.nonce ?? headers.get("authorization"), JSON.parse(id)]));
}

export async function cancelCall(exchange: Exchange, place: Place, headers: Headers, id: string): Promise<void> {
  const { gateway, tenant, caller } = exchange;
  const call = await callKey(exchange, place, headers, id);
  await userObject(gateway.env, tenant, caller.user).sessions.cancel(call, Date.now());
}

export function watchForCancellation(
  exchange: Exchange,
  place: Place,
  headers: Headers,
  id: string,
  startedAt: number,
): void {
  const { gateway, tenant, caller } = exchange;
  const watch = async (): Promise<void> => {
    const call = await callKey(exchange, place, headers, id);
    while (!exchange.isClosed) {
      const { sessions } = userObject(gateway.env, tenant, caller.user);
      const cancelled = await sessions.isCancelled(call, startedAt);
      if (cancelled) exchange.interrupt(failure("cancelled", "The client cancelled the request."));
    }
  };
  // Should the object fail, the call still ends by its deadline.
  exchange.ifSlowerThan(WATCH_AFTER_MS, () => void watch().catch(() => {}));
}
