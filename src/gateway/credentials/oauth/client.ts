import {
  type OAuthClientInformationMixed,
  type OAuthClientMetadata,
  registerClient,
  resolveClientMetadata,
} from "@modelcontextprotocol/client";
import type { Gateway } from "../../context.ts";
import { fetchFor, OutboundError } from "../../outbound.ts";
import type { Tenant } from "../../tenants/tenant.ts";
import { grantsOf, incarnation, TENANT_ITSELF } from "../slots.ts";
import type { Slot } from "../vault.ts";
import type { Discovery } from "./discovery.ts";

/** A server that forgets a client shows the user an error and tells us nothing, so none is relied on for long. */
const REUSE_REGISTRATION_MS = 7 * 24 * 60 * 60_000;

/** The gateway as one authorization server knows it. A secret from the policy is never part of it. */
export interface Client {
  information: OAuthClientInformationMixed;
  /** For a client that the gateway registered: where the tenant keeps it. */
  slot?: Slot;
}

interface Registration {
  information: OAuthClientInformationMixed;
  reuseUntil: number;
}

/**
 * Every redirect URI, and so every tenant and upstream, is a client of its own. With a shared one, a user's consent
 * for one tenant would let any other get a grant unasked.
 */
export async function clientFor(
  gateway: Gateway,
  tenant: Tenant,
  { server, scopes }: Discovery,
  redirectUri: string,
  clientId: string | undefined,
): Promise<Client> {
  if (clientId) return { information: { client_id: clientId } };
  if (server.client_id_metadata_document_supported && redirectUri.startsWith("https:")) {
    return { information: { client_id: clientDocument(tenant, redirectUri).client_id } };
  }
  if (!server.registration_endpoint) {
    throw new OutboundError('the authorization server registers no clients, so the policy needs a "clientId"');
  }

  const scope = scopes.join(" ") || undefined;
  const slot = { name: `client/${redirectUri}`, boundTo: JSON.stringify([server.issuer, scope]) };
  let stored = await grantsOf(gateway, tenant, TENANT_ITSELF).read(slot);
  if (stored === undefined || Date.now() >= parse(stored).reuseUntil) {
    const options = {
      metadata: server,
      clientMetadata: clientMetadata(tenant, redirectUri),
      scope,
      fetchFn: fetchFor(gateway.config),
    };
    const { client_id, client_secret, client_secret_expires_at, token_endpoint_auth_method } = await registerClient(
      server.issuer,
      options,
    );
    const registration = {
      information: { client_id, client_secret, token_endpoint_auth_method },
      reuseUntil: Math.min(Date.now() + REUSE_REGISTRATION_MS, 1000 * (client_secret_expires_at || Infinity)),
    };
    stored = await grantsOf(gateway, tenant, TENANT_ITSELF).swap(slot, stored, JSON.stringify(registration));
  }
  return { information: parse(stored).information, slot };
}

/** The server no longer knows this client, so the next user to connect gets a new registration. */
export async function retireClient(gateway: Gateway, tenant: Tenant, { information, slot }: Client): Promise<void> {
  const stored = slot && (await grantsOf(gateway, tenant, TENANT_ITSELF).read(slot));
  if (!slot || !stored || parse(stored).information.client_id !== information.client_id) return;
  await grantsOf(gateway, tenant, TENANT_ITSELF).swap(slot, stored, JSON.stringify({ information, reuseUntil: 0 }));
}

/** The client ID metadata document, which is served at its own `client_id`. */
export function clientDocument(tenant: Tenant, redirectUri: string): OAuthClientMetadata & { client_id: string } {
  return { client_id: `${redirectUri}/client/${incarnation(tenant)}`, ...clientMetadata(tenant, redirectUri) };
}

function clientMetadata(tenant: Tenant, redirectUri: string): OAuthClientMetadata {
  return resolveClientMetadata({
    redirectUrl: redirectUri,
    clientMetadata: {
      client_name: `${tenant.id} (through ${new URL(redirectUri).host})`,
      redirect_uris: [redirectUri],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
  });
}

function parse(stored: string): Registration {
  return JSON.parse(stored) as Registration;
}
