import type { Gateway } from "../context.ts";
import type { Tenant } from "../tenants/tenant.ts";
import type { ApiKey } from "./api-keys.ts";
import type { Caller } from "./caller.ts";

export const TOKEN_PREFIX = "spt_";
export const MAX_TOKEN_SECONDS = 86_400;
export const MAX_ISSUER_TOKEN_SECONDS = 90 * 86_400;
export const MAX_SUBJECT_LENGTH = 256;

const DEFAULT_TOKEN_SECONDS = 3_600;
const PURPOSE = "token";

/** What a user or view token says. */
export type TokenContent = Omit<Caller, "user">;

export interface TokenRequest extends Pick<Caller, "subject" | "actor" | "upstreams"> {
  claims?: Caller["claims"];
  ttlSeconds?: number;
}

/** One rule for our own subjects and for issuers', so that every user who can call can also be revoked. */
export function isSubject(text: string): boolean {
  return text !== "" && text.length <= MAX_SUBJECT_LENGTH && text.isWellFormed() && !/\p{Cc}/u.test(text);
}

/** Names a user across issuers. The JSON keeps any subject from imitating another issuer's. */
export function userOf(subject: string, issuer?: string): string {
  return JSON.stringify([issuer ?? null, subject]);
}

/**
 * Tokens are sealed, not signed: only the gateway reads them, a browser learns no claims from one, and none can be
 * taken for a policy or for an issuer's JWT.
 */
export async function mintToken(gateway: Gateway, tenant: Tenant, content: TokenContent): Promise<string> {
  return TOKEN_PREFIX + (await gateway.config.keyring.seal(PURPOSE, tenant.objectId, JSON.stringify(content)));
}

/** Checks only that the token is this tenant's. Expiry and revocation are for `authenticate`. */
export async function openToken(gateway: Gateway, tenant: Tenant, token: string): Promise<Caller | undefined> {
  const text = await gateway.config.keyring.open(PURPOSE, tenant.objectId, token.slice(TOKEN_PREFIX.length));
  if (text === undefined) return undefined;
  const caller = JSON.parse(text) as Caller;
  caller.user = userOf(caller.subject, caller.issuer);
  return caller;
}

/** What a token says that `key` mints now. */
export function newTokenContent(tenant: Tenant, key: ApiKey | undefined, request: TokenRequest): TokenContent {
  const { subject, actor, claims = {}, upstreams, ttlSeconds = DEFAULT_TOKEN_SECONDS } = request;
  const now = Date.now();
  // Just after the user's last revocation, if the clock has not moved past it.
  const issuedAt = Math.max(now, (tenant.revocations.get(userOf(subject)) ?? 0) + 1);
  return { subject, actor, claims, upstreams, issuedAt, expiresAt: now + ttlSeconds * 1000, mintedBy: key?.serial };
}
