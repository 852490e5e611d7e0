import { decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, type JWTVerifyOptions, jwtVerify } from "jose";
import type { IssuerPolicy } from "../../policy/credentials-schema.ts";
import type { Gateway } from "../context.ts";
import { relayUrl } from "../relay-url.ts";
import type { Tenant } from "../tenants/tenant.ts";
import type { Caller } from "./caller.ts";
import { issuerKeys } from "./issuer-keys.ts";
import { isSubject, MAX_ISSUER_TOKEN_SECONDS, userOf } from "./tokens.ts";

/** For `nbf` and `iat` from a clock that runs ahead. Expiry has no tolerance: `authenticate` checks it again. */
const CLOCK_TOLERANCE_SECONDS = 30;
/** Anyone can send a token without a `kid`, and each key that it is tried against costs a signature check. */
const MAX_CANDIDATE_KEYS = 10;

/**
 * The caller behind a JWT from one of the policy's issuers. Without `upstream`, a token for any of the tenant's relay
 * endpoints will do; either way the caller reaches only the upstreams that the token's audience covers.
 */
export async function verifyIssuerToken(
  gateway: Gateway,
  tenant: Tenant,
  token: string,
  upstream?: string,
): Promise<Caller | undefined> {
  const named = claimedIssuer(token);
  const issuer = tenant.policy?.source.issuers.find((entry) => entry.issuer === named);
  const claims = issuer && (await verifiedClaims(gateway, tenant, issuer, token));
  if (!issuer || !claims) return undefined;

  const { sub: subject, exp = 0, iat = 0 } = claims;
  if (typeof subject !== "string" || !isSubject(subject)) return undefined;
  // A token that is dated ahead, or lives too long, would outlast a revocation of its user.
  const now = Date.now() / 1000;
  if (iat > now + CLOCK_TOLERANCE_SECONDS || exp - (iat || now) > MAX_ISSUER_TOKEN_SECONDS) return undefined;
  // RFC 7800: such a token is valid only with proof of a key, which a bearer does not give.
  if (claims.cnf !== undefined || !hasScopes(claims, issuer.scopes)) return undefined;

  const upstreams = issuer.audience ? undefined : addressedUpstreams(gateway, tenant, claims);
  if (upstreams && !(upstream === undefined ? upstreams.length > 0 : upstreams.includes(upstream))) return undefined;
  return {
    subject,
    issuer: issuer.issuer,
    user: userOf(subject, issuer.issuer),
    actor: "model",
    claims,
    upstreams,
    issuedAt: iat * 1000,
    expiresAt: exp * 1000,
  };
}

function claimedIssuer(token: string): string | undefined {
  try {
    return decodeJwt(token).iss;
  } catch {
    return undefined;
  }
}

async function verifiedClaims(
  gateway: Gateway,
  tenant: Tenant,
  { issuer, audience, algorithms, jwksUrl }: IssuerPolicy,
  token: string,
): Promise<JWTPayload | undefined> {
  const options = { issuer, audience, algorithms, requiredClaims: ["exp"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
  let outdated: JWTVerifyGetKey | undefined;
  for (let attempt = 0; attempt < 2; attempt++) {
    const keys = await issuerKeys(gateway, tenant, jwksUrl, outdated);
    if (!keys || keys === outdated) break;
    try {
      return await verifyWithAny(token, keys, options);
    } catch (error) {
      // An issuer that names no `kid`, or reuses one, shows a rotation as a bad signature.
      if (!(error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed)) break;
      outdated = keys;
    }
  }
  return undefined;
}

async function verifyWithAny(token: string, keys: JWTVerifyGetKey, options: JWTVerifyOptions): Promise<JWTPayload> {
  try {
    return (await jwtVerify(token, keys, options)).payload;
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    let tried = 0;
    for await (const key of error) {
      try {
        return (await jwtVerify(token, key, options)).payload;
      } catch (failure) {
        // Claims are checked last, so this was the right key.
        if (failure instanceof errors.JWTExpired || failure instanceof errors.JWTClaimValidationFailed) throw failure;
      }
      if (++tried === MAX_CANDIDATE_KEYS) break;
    }
    throw new errors.JWSSignatureVerificationFailed();
  }
}

/** RFC 9068 calls the claim `scope`; Entra ID and Okta call it `scp`, and Okta makes it a list. */
function hasScopes(claims: JWTPayload, required: string[]): boolean {
  const granted = [claims.scope ?? claims.scp]
    .flat()
    .flatMap((item) => (typeof item === "string" ? item.split(" ") : []));
  return required.every((scope) => granted.includes(scope));
}

function addressedUpstreams(gateway: Gateway, tenant: Tenant, { aud }: JWTPayload): string[] {
  const prefix = relayUrl(gateway.config, tenant.id, "");
  return [aud]
    .flat()
    .flatMap((url) => (typeof url === "string" && url.startsWith(prefix) ? [url.slice(prefix.length)] : []));
}
