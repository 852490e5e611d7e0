import type { Gateway } from "../src/gateway/context.ts";
import type { Tenant } from "../src/gateway/tenants/tenant.ts";
import { labelledOrigin } from "./view-origin.ts";

const PURPOSE = "sandbox-url";

/** What `POST …/views` vouches for in the URL that it returns. */
export interface SignedView {
  app: string;
  /** Derived by the gateway. It selects a lasting origin that no `?key=` can name. */
  key?: string | undefined;
  /** Milliseconds since the epoch. */
  expiresAt: number;
}

/** The proxy's URL for a view whose tool calls go through the relay. */
export async function sandboxUrlFor(gateway: Gateway, tenant: Tenant, view: SignedView): Promise<string> {
  const { app, key, expiresAt } = view;
  const sealed = await gateway.config.keyring.seal(PURPOSE, tenant.objectId, JSON.stringify({ app, key, expiresAt }));
  return `${labelledOrigin(gateway.config.sandboxUrl.origin, tenant.id)}/${app}/sandbox.html?view=${sealed}`;
}

export async function openSignedView(
  gateway: Gateway,
  tenant: Tenant,
  sealed: string,
): Promise<SignedView | undefined> {
  const text = await gateway.config.keyring.open(PURPOSE, tenant.objectId, sealed);
  return text === undefined ? undefined : (JSON.parse(text) as SignedView);
}
