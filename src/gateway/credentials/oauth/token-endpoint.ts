import {
  type AuthorizationServerMetadata,
  ClientCredentialsProvider,
  exchangeAuthorization,
  fetchToken,
  type OAuthClientInformationMixed,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";
import type { AuthOfType } from "../../../policy/credentials-schema.ts";
import type { Deployment } from "../../../policy/deployment.ts";
import { fetchFor, guardedFetch, OutboundError } from "../../outbound.ts";
import { isHeaderValue } from "../credential.ts";
import type { Client } from "./client.ts";
import { describeFailure, hasGrantEnded, isUnknownClient } from "./failure.ts";

const RENEW_BEFORE_MS = 60_000;
/** Time for a request to reach the upstream. */
const TRANSIT_MS = 5_000;
const MAX_TOKEN_LENGTH = 16_384;

/** Who issued a grant, to whom and for what. It is kept with the grant, so a refresh token goes only to its issuer. */
export interface Origin {
  server: AuthorizationServerMetadata;
  client: Client;
  resource: string;
}

export interface Grant {
  accessToken: string;
  refreshToken?: string;
  renewAt: number;
  usableUntil: number;
  /** When this token took the place of one that the upstream had rejected. */
  replacedRejectedAt?: number;
  origin?: Origin;
  /** Made anew each time that a user connects, and kept through every refresh. */
  account?: string;
}

export type Renewal =
  | { status: "renewed"; grant: Grant }
  /** There is no grant, or it has ended. */
  | { status: "none"; unknownClient?: Client }
  | { status: "failed"; detail: string };

export type ServiceClient = AuthOfType<"client_credentials"> & { resource: string };

export async function exchangeCode(
  deployment: Deployment,
  origin: Origin,
  secret: string | undefined,
  response: { authorizationCode: string; iss: string | undefined; codeVerifier: string; redirectUri: string },
): Promise<Grant> {
  const askedAt = Date.now();
  const tokens = await exchangeAuthorization(origin.server.issuer, {
    ...response,
    ...requestOptions(deployment, origin, secret),
  });
  return { ...grantFrom(tokens, askedAt, origin), account: crypto.randomUUID() };
}

/** Only the server's word that the grant has ended gives "none". An outage or a wrong secret must not cost it. */
export async function refreshGrant(
  deployment: Deployment,
  { origin, refreshToken, account }: Grant,
  secret: string | undefined,
): Promise<Renewal> {
  if (!origin || !refreshToken) return { status: "none" };
  const askedAt = Date.now();
  try {
    const tokens = await refreshAuthorization(origin.server.issuer, {
      refreshToken,
      ...requestOptions(deployment, origin, secret),
    });
    return { status: "renewed", grant: { ...grantFrom(tokens, askedAt, origin), account } };
  } catch (error) {
    if (hasGrantEnded(error)) return { status: "none" };
    if (isUnknownClient(error) && origin.client.slot) return { status: "none", unknownClient: origin.client };
    return { status: "failed", detail: describeFailure(error) };
  }
}

export async function requestServiceGrant(
  deployment: Deployment,
  service: ServiceClient,
  clientSecret: string,
): Promise<Renewal> {
  const { tokenUrl, clientId, clientAuth, scopes, resource } = service;
  const provider = new ClientCredentialsProvider({
    clientId,
    clientSecret,
    scope: scopes?.join(" "),
    expectedIssuer: tokenUrl,
  });
  // Nothing is discovered: the signed policy alone says where the secret goes.
  const metadata = {
    issuer: tokenUrl,
    authorization_endpoint: tokenUrl,
    token_endpoint: tokenUrl,
    token_endpoint_auth_methods_supported: [clientAuth],
    response_types_supported: [],
  };
  const askedAt = Date.now();
  try {
    const tokens = await fetchToken(provider, tokenUrl, { metadata, resource, fetchFn: fetchFor(deployment) });
    return { status: "renewed", grant: grantFrom(tokens, askedAt) };
  } catch (error) {
    return { status: "failed", detail: describeFailure(error) };
  }
}

/** RFC 7009, which the SDK lacks. It is a courtesy: our only copy of the grant is already gone. */
export async function revokeGrant(
  deployment: Deployment,
  { origin, refreshToken, accessToken }: Grant,
  secret: string | undefined,
): Promise<void> {
  const endpoint = origin && "revocation_endpoint" in origin.server && origin.server.revocation_endpoint;
  if (!origin || typeof endpoint !== "string") return;
  const client = withSecret(origin.client, secret);
  const method = selectClientAuthMethod(client, origin.server.token_endpoint_auth_methods_supported ?? []);
  const body = new URLSearchParams({ token: refreshToken ?? accessToken });
  const headers = new Headers();
  try {
    if (method === "client_secret_basic")
      headers.set("Authorization", `Basic ${btoa(`${client.client_id}:${client.client_secret}`)}`);
    else body.set("client_id", client.client_id);
    if (method === "client_secret_post") body.set("client_secret", client.client_secret ?? "");
    await guardedFetch(deployment, endpoint, { method: "POST", headers, body });
  } catch {
    // The grant runs out at the server by itself.
  }
}

function requestOptions(
  deployment: Deployment,
  { server, client, resource }: Origin,
  secret: string | undefined,
): Omit<Parameters<typeof refreshAuthorization>[1], "refreshToken"> {
  return { metadata: server, clientInformation: withSecret(client, secret), resource, fetchFn: fetchFor(deployment) };
}

function withSecret({ information }: Client, secret: string | undefined): OAuthClientInformationMixed {
  return secret === undefined ? information : { ...information, client_secret: secret };
}

function grantFrom(tokens: OAuthTokens, askedAt: number, origin?: Origin): Grant {
  const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = tokens;
  if (accessToken.length > MAX_TOKEN_LENGTH || !isHeaderValue(accessToken)) {
    throw new OutboundError("the access token cannot be sent in a header");
  }
  // A token without a lifetime serves until the upstream rejects it.
  const lifetime = Math.min(seconds && seconds > 0 ? seconds * 1000 : Infinity, Number.MAX_SAFE_INTEGER - askedAt);
  return {
    accessToken,
    refreshToken,
    renewAt: askedAt + lifetime - Math.min(RENEW_BEFORE_MS, lifetime / 4),
    usableUntil: askedAt + lifetime - Math.min(TRANSIT_MS, lifetime / 8),
    origin,
  };
}
