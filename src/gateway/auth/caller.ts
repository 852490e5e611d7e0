import type { Principal } from "../../policy/decide.ts";
import type { Gateway } from "../context.ts";
import type { Eventually } from "../eventually.ts";
import { Cache } from "../memory/caches.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { openToken, TOKEN_PREFIX } from "./tokens.ts";

const MAX_TOKEN_LENGTH = 16_384;
/** An issuer's token is verified again this often, so that a key which left its JWKS stops working. */
const ISSUER_TOKEN_MS = 60_000;

export interface Caller extends Principal {
  /** Issuer and subject in one collision-free name; see `userOf`. */
  user: string;
  /** A view's `session`, verbatim. */
  session?: string;
  /** Milliseconds since the epoch. A view has that of the token which opened it, and is revoked with it. */
  issuedAt: number;
  /** Milliseconds since the epoch. */
  expiresAt: number;
  /** The serial of the API key behind one of our tokens. Revoking the key revokes the token. */
  mintedBy?: number;
}

interface Verified {
  caller: Caller;
  objectId: string;
  /** An issuer's token was verified under one policy, and covers the upstreams that its caller names. */
  issued?: { policyVersion: number | undefined; until: number };
}

/** Only tokens that verified get in, so bad ones evict nothing. */
const verified = new Cache<Verified>("callers", {
  max: 50_000,
  sizeCalculation: (_, token) => 300 + 2 * token.length,
});

export function bearerToken(request: Request): string | undefined {
  const header = request.headers.get("authorization");
  if (!header || header.length > MAX_TOKEN_LENGTH || !/^bearer /i.test(header)) return undefined;
  return header.slice("bearer ".length).trimStart();
}

/**
 * The user behind a request's bearer token: one of ours, or a JWT of one of the policy's issuers, which is checked
 * against the audience of `upstream`. Suspension is for the route to refuse, so that it can say so.
 */
export function authenticate(
  gateway: Gateway,
  tenant: Tenant,
  request: Request,
  upstream?: string,
): Eventually<Caller | undefined> {
  const token = bearerToken(request);
  if (token === undefined) return undefined;
  const known = verified.get(token);
  if (known && appliesTo(known, tenant, upstream)) return isValid(tenant, known.caller) ? known.caller : undefined;

  return verify(gateway, tenant, token, upstream).then((fresh) => {
    if (!fresh || !isValid(tenant, fresh.caller)) return undefined;
    verified.set(token, fresh);
    return fresh.caller;
  });
}

/** For long-lived streams: whether a caller may go on, given the same tenant's newest state. */
export function isCurrent(tenant: Tenant, caller: Caller): boolean {
  return !tenant.suspended && isValid(tenant, caller);
}

function isValid(tenant: Tenant, { expiresAt, issuedAt, user, mintedBy, issuer }: Caller): boolean {
  if (Date.now() >= expiresAt) return false;
  const revokedAt = tenant.revocations.get(user);
  if (revokedAt !== undefined && !(issuedAt > revokedAt)) return false;
  if (issuer !== undefined) return tenant.policy?.source.issuers.some((entry) => entry.issuer === issuer) ?? false;
  // A serial beyond the revision is a key that this isolate has not heard of yet.
  return mintedBy !== undefined && (mintedBy > tenant.revision || tenant.apiKeySerials.has(mintedBy));
}

function appliesTo({ caller, objectId, issued }: Verified, tenant: Tenant, upstream: string | undefined): boolean {
  if (objectId !== tenant.objectId) return false;
  if (!issued) return true;
  if (upstream !== undefined && caller.upstreams?.includes(upstream) === false) return false;
  return issued.policyVersion === tenant.policy?.version && Date.now() < issued.until;
}

async function verify(
  gateway: Gateway,
  tenant: Tenant,
  token: string,
  upstream: string | undefined,
): Promise<Verified | undefined> {
  const { objectId, policy } = tenant;
  if (token.startsWith(TOKEN_PREFIX)) {
    const caller = await openToken(gateway, tenant, token);
    return caller && { caller, objectId };
  }
  if (!policy?.source.issuers.length) return undefined;
  const { verifyIssuerToken } = await import("./issuers.ts");
  const caller = await verifyIssuerToken(gateway, tenant, token, upstream);
  const issued = { policyVersion: policy.version, until: Date.now() + ISSUER_TOKEN_MS };
  return caller && { caller, objectId, issued };
}
