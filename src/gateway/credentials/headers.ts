import type { AuthOfType } from "../../policy/credentials-schema.ts";
import type { Denial } from "../../policy/decide.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import { readSecret } from "../tenants/secrets.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { accessToken, fetchAccessToken } from "./access-tokens.ts";
import { bearer, bearerOf, type Credential, secretMissing } from "./credential.ts";
import { identityToken } from "./identity.ts";
import { TENANT_ITSELF } from "./slots.ts";

const NO_CREDENTIAL: Credential = { allow: true, headers: {} };

/** What authenticates this caller's request to an upstream. A warm call touches no object. */
export async function upstreamHeaders(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  upstream: string,
): Promise<Credential | Denial> {
  const source = tenant.policy?.upstreams.get(upstream)?.source;
  if (!source) return { allow: false, reason: "upstream_not_allowed" };
  const { auth } = source;
  switch (auth?.type) {
    case undefined:
      return NO_CREDENTIAL;
    case "bearer":
    case "header":
      return storedSecret(tenant, auth);
    case "client_credentials":
      return accessToken(gateway, { tenant, owner: TENANT_ITSELF, upstream });
    case "oauth":
      return accessToken(gateway, { tenant, owner: caller.user, upstream });
    case "identity":
      return identityToken(gateway, tenant, caller, source.url, auth);
  }
}

/** The upstream answered 401 to the headers `sent`. "retry" means that `upstreamHeaders` now has others. */
export async function upstreamRejected(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  upstream: string,
  sent: Record<string, string>,
): Promise<"retry" | Denial> {
  const type = tenant.policy?.upstreams.get(upstream)?.source.auth?.type;
  if (type !== "oauth" && type !== "client_credentials") return { allow: false, reason: "upstream_unauthorized" };
  const owner = type === "oauth" ? caller.user : TENANT_ITSELF;
  const replacement = await fetchAccessToken(gateway, { tenant, owner, upstream }, bearerOf(sent));
  return replacement.allow ? "retry" : replacement;
}

async function storedSecret(tenant: Tenant, auth: AuthOfType<"bearer" | "header">): Promise<Credential | Denial> {
  const value = await readSecret(tenant, auth.secret);
  if (value === undefined) return secretMissing(auth.secret);
  return auth.type === "bearer" ? bearer(value) : { allow: true, headers: { [auth.name.toLowerCase()]: value } };
}
