import type { Gateway } from "../context.ts";
import { relayUrl } from "../relay-url.ts";
import type { Tenant } from "../tenants/tenant.ts";

export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";

/** RFC 9728 section 2. */
interface ResourceMetadata {
  resource: string;
  authorization_servers: string[];
  bearer_methods_supported: string[];
  scopes_supported?: string[];
}

/** The same for any upstream name, so that someone who has not signed in learns none. */
export function resourceMetadata(gateway: Gateway, tenant: Tenant, upstream: string): ResourceMetadata | undefined {
  const issuers = tenant.policy?.source.issuers ?? [];
  const [first] = issuers;
  if (!first) return undefined;
  return {
    resource: relayUrl(gateway.config, tenant.id, encodeURIComponent(upstream)),
    authorization_servers: issuers.map(({ issuer }) => issuer),
    bearer_methods_supported: ["header"],
    // The metadata has one list for all servers, and clients sign in with the first.
    ...(first.scopes.length > 0 && { scopes_supported: first.scopes }),
  };
}

/** The `WWW-Authenticate` value of the relay's 401. It points to metadata only where there is a place to sign in. */
export function challenge(gateway: Gateway, tenant: Tenant | undefined, upstream: string): string {
  const metadata = tenant && resourceMetadata(gateway, tenant, upstream);
  if (!metadata) return "Bearer";
  const { origin, pathname } = new URL(metadata.resource);
  const url = origin + RESOURCE_METADATA_PATH + pathname;
  const scope = metadata.scopes_supported?.join(" ");
  return `Bearer resource_metadata="${url}"${scope ? `, scope="${scope}"` : ""}`;
}
