import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from "@modelcontextprotocol/client";
import type { Deployment } from "../../../policy/deployment.ts";
import { urlFault } from "../../../policy/url-guard.ts";
import { fetchFor, guardedFetch, OutboundError } from "../../outbound.ts";
import type { OAuthUpstream } from "../slots.ts";

/** Where to ask for a token, and for what. */
export interface Discovery {
  server: AuthorizationServerMetadata;
  /** RFC 8707. */
  resource: string;
  scopes: string[];
}

/** Follows the MCP authorization specification from an upstream to its authorization server. */
export async function discoverUpstream(deployment: Deployment, upstream: OAuthUpstream): Promise<Discovery> {
  const { url, auth } = upstream;
  const { resourceMetadataUrl, scope } = await readChallenge(deployment, upstream);
  // Servers of MCP 2025-03-26 have no such metadata, and are their own authorization server.
  const metadata = await discoverOAuthProtectedResourceMetadata(
    url,
    { resourceMetadataUrl },
    fetchFor(deployment),
  ).catch((error: unknown) => {
    if (error instanceof OutboundError) throw error;
    return undefined;
  });
  // RFC 9728 section 3.3. Otherwise an upstream could have itself sent tokens that are meant for another.
  if (metadata && !checkResourceAllowed({ requestedResource: url, configuredResource: metadata.resource })) {
    throw new OutboundError("the upstream's metadata describes another resource");
  }

  const server = await discoverServer(
    deployment,
    auth.issuer ?? metadata?.authorization_servers?.[0] ?? new URL(url).origin,
  );
  const asked = scope?.split(" ") ?? metadata?.scopes_supported ?? [];
  const offline = asked.length > 0 && server.scopes_supported?.includes("offline_access") ? ["offline_access"] : [];
  return { server, resource: metadata?.resource ?? url, scopes: auth.scopes ?? [...new Set([...asked, ...offline])] };
}

export async function discoverServer(deployment: Deployment, issuer: string): Promise<AuthorizationServerMetadata> {
  const server = await discoverAuthorizationServerMetadata(issuer, { fetchFn: fetchFor(deployment) });
  if (!server) throw new OutboundError("the authorization server publishes no metadata");
  if (!server.code_challenge_methods_supported?.includes("S256")) {
    throw new OutboundError("the authorization server does not support PKCE with S256");
  }
  // We never fetch this one, but we send the user's browser there.
  const fault = urlFault(server.authorization_endpoint, deployment);
  if (fault) throw new OutboundError(`the authorization endpoint ${fault}`);
  return server;
}

/** Sends a harmless request without credentials, for what the upstream's 401 says. */
async function readChallenge(
  deployment: Deployment,
  { url, transport }: OAuthUpstream,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const headers = { Accept: "application/json, text/event-stream", "Content-Type": "application/json" };
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) };
  try {
    return extractWWWAuthenticateParams(
      await guardedFetch(deployment, url, { headers, ...(transport !== "sse" && ping) }),
    );
  } catch {
    return {};
  }
}
