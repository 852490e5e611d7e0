import {
  calculateJwkThumbprint,
  exportJWK,
  generateKeyPair,
  importJWK,
  type JWK,
  type JWTPayload,
  SignJWT,
} from "jose";
import type { Gateway } from "../context.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { grantsOf, incarnation, TENANT_ITSELF } from "./slots.ts";

const ALGORITHM = "ES256";
const SLOT = { name: "identity-key", boundTo: "" };

interface IdentityKey {
  privateKey: CryptoKey | Uint8Array;
  publicJwk: JWK;
}

/** Kept as long as the tenant's state, which is replaced when a lost data key is, and this key with it. */
const keys = new WeakMap<Tenant, IdentityKey>();

export function identityIssuer(gateway: Gateway, tenant: Tenant): string {
  return `${gateway.config.gatewayUrl.origin}/identity/${tenant.id}/${incarnation(tenant)}`;
}

export async function identityJwks(gateway: Gateway, tenant: Tenant): Promise<{ keys: JWK[] }> {
  return { keys: [(await identityKey(gateway, tenant)).publicJwk] };
}

export async function signAsTenant(
  gateway: Gateway,
  tenant: Tenant,
  payload: JWTPayload,
  lifetimeSeconds: number,
): Promise<string> {
  const { privateKey, publicJwk } = await identityKey(gateway, tenant);
  const now = Math.floor(Date.now() / 1000);
  return new SignJWT(payload)
    .setProtectedHeader({ alg: ALGORITHM, typ: "sallyport-identity+jwt", kid: publicJwk.kid })
    .setIssuer(identityIssuer(gateway, tenant))
    .setIssuedAt(now)
    .setExpirationTime(now + lifetimeSeconds)
    .sign(privateKey);
}

async function identityKey(gateway: Gateway, tenant: Tenant): Promise<IdentityKey> {
  const known = keys.get(tenant);
  if (known) return known;
  const stored =
    (await grantsOf(gateway, tenant, TENANT_ITSELF).read(SLOT)) ??
    (await grantsOf(gateway, tenant, TENANT_ITSELF).swap(SLOT, undefined, await generateKey()));
  const jwk = JSON.parse(stored) as JWK;
  const { kty, crv, x, y } = jwk;
  const key = {
    privateKey: await importJWK(jwk, ALGORITHM),
    publicJwk: { kty, crv, x, y, kid: await calculateJwkThumbprint(jwk), alg: ALGORITHM, use: "sig" },
  };
  keys.set(tenant, key);
  return key;
}

async function generateKey(): Promise<string> {
  const { privateKey } = await generateKeyPair(ALGORITHM, { extractable: true });
  return JSON.stringify(await exportJWK(privateKey));
}
