import type { Decision } from "../../../policy/decide.ts";
import { isCurrent } from "../../auth/caller.ts";
import { isDraining } from "../../drain.ts";
import { loadTenant } from "../../tenants/state.ts";
import { asRelayError, RelayError, refusal, stopping } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { CODE } from "../protocol.ts";

/** Each look is a cache hit, and lets the cache refresh itself in time. */
const RECHECK_MS = 1000;

/** Ends a stream of notifications, which has no deadline, once it would no longer be opened. */
export function keepWhileAllowed(exchange: Exchange, judge: () => Decision): void {
  const { gateway, caller, tenant: opened, upstream } = exchange;
  const recheck = async (): Promise<void> => {
    if (isDraining()) throw stopping();
    const tenant = await loadTenant(gateway, opened.id);
    if (tenant?.objectId !== opened.objectId || !isCurrent(tenant, caller)) {
      throw new RelayError(401, CODE.refused, "unauthorized", "The token has expired or been revoked.");
    }
    exchange.tenant = tenant;
    const decision = judge();
    if (!decision.allow) throw refusal(decision);
    const { url, auth } = exchange.upstream;
    if (url !== upstream.url || JSON.stringify(auth) !== JSON.stringify(upstream.auth)) {
      throw refusal({ allow: false, reason: "upstream_not_allowed" });
    }
    // A user who disconnects an upstream stops hearing from it.
    await exchange.loadCredentials();
  };
  const timer = setInterval(() => recheck().catch((thrown) => exchange.interrupt(asRelayError(thrown))), RECHECK_MS);
  exchange.onClose(() => clearInterval(timer));
}
