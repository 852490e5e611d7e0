import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { APP_HOST } from "./bridge.ts";
import { findTool, type Tool } from "./catalog.ts";
import { asRelayError } from "./errors.ts";
import { Exchange } from "./exchange.ts";
import { chooseLink } from "./upstream/links.ts";
import { Route } from "./upstream/route.ts";

/** What the relay would know of a tool on this caller's call, under `tenant.policy`. Throws a RelayError. */
export async function lookUpTool(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  upstream: string,
  name: string,
): Promise<Tool | undefined> {
  const exchange = new Exchange(gateway, tenant, caller, upstream);
  exchange.era = "modern";
  exchange.client = APP_HOST;
  try {
    await exchange.loadCredentials();
    const { auth } = exchange.upstream;
    // The claims are the asker's choice, so the user must never inherit a session that was opened with them.
    if (auth?.type === "identity" && auth.claims.length > 0) exchange.account = "look-up";
    const route = new Route(exchange, await chooseLink(exchange, null));
    return await findTool(exchange, route, name);
  } catch (thrown) {
    throw asRelayError(thrown);
  } finally {
    exchange.close("ok");
  }
}
