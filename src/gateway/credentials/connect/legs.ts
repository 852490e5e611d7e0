import type { IssuerPolicy } from "../../../policy/credentials-schema.ts";
import type { Gateway } from "../../context.ts";
import { Cache } from "../../memory/caches.ts";
import { relayUrl } from "../../relay-url.ts";
import type { Tenant } from "../../tenants/tenant.ts";
import { type Discovery, discoverServer, discoverUpstream } from "../oauth/discovery.ts";
import { connectUrl, grantSlot, type OAuthUpstream } from "../slots.ts";

/** What a connect link names. */
export interface Link {
  gateway: Gateway;
  tenant: Tenant;
  upstream: OAuthUpstream;
}

/** One trip to an authorization server. Each has its own redirect URI, so no server's answer passes for another's. */
export interface Leg {
  redirectUri: string;
  /** The parts of the policy that it rests on. A trip does not outlive them. */
  terms: string;
  clientId: string | undefined;
  secretName: string | undefined;
  discover(): Promise<Discovery>;
}

const discoveries = new Cache<Discovery>("oauthMetadata", {
  ttl: 60_000,
  // The default keeps time with a timer, which belongs to one request.
  ttlResolution: 0,
  sizeCalculation: (discovery, key) => key.length + JSON.stringify(discovery).length,
});

/** To the upstream's authorization server, for the grant. */
export function grantLeg({ gateway, tenant, upstream }: Link): Leg {
  return remembering(tenant, {
    redirectUri: `${connectUrl(gateway, tenant, upstream.name)}/callback`,
    terms: grantSlot("", upstream).boundTo,
    clientId: upstream.auth.clientId,
    secretName: upstream.auth.secret,
    discover: () => discoverUpstream(gateway.config, upstream),
  });
}

/** To one of the tenant's issuers, to learn who the user is. The gateway signs in as any MCP client would. */
export function signInLeg({ gateway, tenant, upstream }: Link, issuer: IssuerPolicy): Leg {
  return remembering(tenant, {
    redirectUri: `${connectUrl(gateway, tenant, upstream.name)}/signed-in/${issuerSlug(issuer)}`,
    terms: JSON.stringify(issuer),
    clientId: issuer.clientId,
    secretName: undefined,
    discover: async () => ({
      server: await discoverServer(gateway.config, issuer.issuer),
      resource: relayUrl(gateway.config, tenant.id, upstream.name),
      scopes: issuer.scopes,
    }),
  });
}

/** An `iss` may be any text, but only a URL leads to a place to sign in. */
export function signInIssuers(tenant: Tenant): IssuerPolicy[] {
  return tenant.policy?.source.issuers.filter(({ issuer }) => /^https?:\/\//.test(issuer)) ?? [];
}

export function issuerSlug({ issuer }: IssuerPolicy): string {
  return issuer
    .split(/[^\w.]+/)
    .slice(1)
    .filter(Boolean)
    .join("-");
}

function remembering(tenant: Tenant, leg: Leg): Leg {
  const key = `${tenant.objectId} ${tenant.policy?.version} ${leg.redirectUri} ${leg.terms}`;
  return {
    ...leg,
    async discover() {
      const known = discoveries.get(key);
      if (known) return known;
      const discovery = await leg.discover();
      discoveries.set(key, discovery);
      return discovery;
    },
  };
}
