import type { AuthOfType } from "../../policy/credentials-schema.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import { Cache } from "../memory/caches.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { bearer, type Credential } from "./credential.ts";

const LIFETIME_SECONDS = 120;
const REUSE_MS = 60_000;

/** Keyed by all that a token says, so none is ever reused for a caller or a policy that would make it say otherwise. */
const signed = new Cache<{ credential: Credential; until: number }>("identityTokens", {
  max: 20_000,
});

/** A JWT that tells the upstream at `audience` who is calling. */
export function identityToken(
  gateway: Gateway,
  tenant: Tenant,
  caller: Caller,
  audience: string,
  auth: AuthOfType<"identity">,
): Credential | Promise<Credential> {
  const passedOn = auth.claims.filter((name) => Object.hasOwn(caller.claims, name));
  const payload = {
    aud: audience,
    sub: subjectOf(caller),
    tenant: tenant.id,
    actor: caller.actor,
    app: caller.app,
    claims: Object.fromEntries(passedOn.map((name) => [name, caller.claims[name]])),
  };
  const key = tenant.objectId + JSON.stringify(payload);
  const known = signed.get(key);
  return known && Date.now() < known.until ? known.credential : sign(gateway, tenant, key, payload);
}

async function sign(
  gateway: Gateway,
  tenant: Tenant,
  key: string,
  payload: Record<string, unknown>,
): Promise<Credential> {
  const { signAsTenant } = await import("./identity-key.ts");
  const until = Date.now() + REUSE_MS;
  const token = await signAsTenant(gateway, tenant, payload, LIFETIME_SECONDS);
  const credential = bearer(token);
  signed.set(key, { credential, until }, { size: 200 + key.length + token.length });
  return credential;
}

/** Upstreams key their data by `sub` alone, so it must tell the users of different issuers apart. */
function subjectOf({ issuer, subject }: Caller): string {
  const escaped = (text: string): string => text.replace(/[%#]/g, encodeURIComponent);
  return issuer === undefined ? escaped(subject) : `${escaped(issuer)}#${escaped(subject)}`;
}
