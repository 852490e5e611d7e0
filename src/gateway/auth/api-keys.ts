import { randomText, sha256 } from "../bytes.ts";

export const SCOPES = ["tokens", "policy", "secrets", "audit", "approvals", "keys"] as const;
export type Scope = (typeof SCOPES)[number];

export const API_KEY_PREFIX = "spk_";

/** Longer than any isolate's state can be stale, with room for clocks that differ. */
const NEW_FOR_MS = 15_000;

export interface ApiKey {
  id: string;
  name: string;
  scopes: Scope[];
  createdAt: number;
  /** SHA-256 is enough, as the key is 256 random bits and not a password. */
  hash: string;
  /** The tenant's revision at which the key was added. */
  serial: number;
}

export type NewApiKey = Omit<ApiKey, "serial">;

/** `secret` is shown once; only `key` is stored. */
export async function createApiKey(name: string, scopes: Scope[]): Promise<{ secret: string; key: NewApiKey }> {
  const createdAt = Date.now();
  const secret = `${API_KEY_PREFIX}${createdAt.toString(36)}_${randomText()}`;
  return { secret, key: { id: crypto.randomUUID(), name, scopes, createdAt, hash: await sha256(secret) } };
}

/** A key carries its creation time, so an isolate can tell a wrong key from one that it has not heard of yet. */
export function looksNew(secret: string): boolean {
  const createdAt = Number.parseInt(secret.slice(API_KEY_PREFIX.length), 36);
  return Math.abs(Date.now() - createdAt) < NEW_FOR_MS;
}
