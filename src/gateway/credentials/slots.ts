import type { AuthOfType } from "../../policy/credentials-schema.ts";
import type { Gateway } from "../context.ts";
import type { Tenant } from "../tenants/tenant.ts";
import type { UserObject } from "../tenants/user-object.ts";
import { userObject } from "../tenants/user-stub.ts";
import type { Slot } from "./vault.ts";

/** An upstream whose users each connect an account of their own. */
export interface OAuthUpstream {
  name: string;
  url: string;
  transport: string | undefined;
  auth: AuthOfType<"oauth">;
}

/** Owns what belongs to no user. Users' names are JSON arrays, so none can be this. */
export const TENANT_ITSELF = "tenant";

export function grantsOf(gateway: Gateway, tenant: Tenant, owner: string): DurableObjectStub<UserObject>["grants"] {
  return userObject(gateway.env, tenant, owner).grants;
}

export function findOAuthUpstream(tenant: Tenant, name: string): OAuthUpstream | undefined {
  const source = tenant.policy?.upstreams.get(name)?.source;
  if (source?.auth?.type !== "oauth") return undefined;
  return { name, url: source.url, transport: source.transport, auth: source.auth };
}

/** A grant opens only for the user, and for the URL, server, client and scopes, that it was given for. */
export function grantSlot(user: string, { name, url, auth }: Partial<OAuthUpstream> & { name: string }): Slot {
  const boundTo = JSON.stringify([user, url, auth?.issuer, auth?.clientId, auth?.scopes?.toSorted()]);
  return { name: `grant/${name}`, boundTo };
}

/** The link names no user: see `connect/flow.ts`. */
export function connectUrl(gateway: Gateway, tenant: Tenant, upstream: string): string {
  return `${gateway.config.gatewayUrl.origin}/connect/${tenant.id}/${upstream}`;
}

/** Goes into the URLs by which other servers know a tenant, so that a later tenant of the same id inherits no trust. */
export function incarnation(tenant: Tenant): string {
  return tenant.objectId.slice(0, 16);
}
