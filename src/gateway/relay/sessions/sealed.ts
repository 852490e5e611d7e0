// The session ids that legacy clients hold. Each is its own state, sealed, so that any isolate can serve it.

import type { Eventually } from "../../eventually.ts";
import { Cache } from "../../memory/caches.ts";
import type { ClientProfile, Exchange } from "../exchange.ts";

export type ClientSession =
  /** The client's own session at the upstream. `app` names the view's entry, if a view opened it. */
  | { kind: "direct"; session: string; version: string | null; app?: string; account?: string }
  /** The relay answered the handshake. `nonce` keeps apart the request ids of one user's clients. */
  | { kind: "bridged"; nonce: string; client: ClientProfile };

const PURPOSE = "mcp-session";
/** Nothing says when a session has ended. Those still in use are simply opened again. */
const EMPTY_EVERY_MS = 120_000;

const opened = new Cache<{ scope: string; session: ClientSession }>("clientSessions", {
  sizeCalculation: ({ scope }, sealed) => 100 + scope.length + 2 * sealed.length,
});

let emptiedAt = 0;

export function sealSession(exchange: Exchange, session: ClientSession): Promise<string> {
  return exchange.gateway.config.keyring.seal(PURPOSE, exchange.scope, JSON.stringify(session));
}

/** Undefined unless it was sealed for this tenant, upstream and user. */
export function openSession(exchange: Exchange, sealed: string): Eventually<ClientSession | undefined> {
  const { scope } = exchange;
  const known = opened.get(sealed);
  if (known) return known.scope === scope ? known.session : undefined;
  return exchange.gateway.config.keyring.open(PURPOSE, scope, sealed).then((text) => {
    if (text === undefined) return undefined;
    const session: ClientSession = JSON.parse(text);
    if (Date.now() - emptiedAt > EMPTY_EVERY_MS) {
      opened.clear();
      emptiedAt = Date.now();
    }
    opened.set(sealed, { scope, session });
    return session;
  });
}
