// How an isolate's 128 MB are shared out, in estimated bytes. What is left is for the code, small messages and compiled
// conditions, which src/policy/cel/cache-bytes.ts bounds.

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Events on their way to the trail, at two bytes a character. */
export const AUDIT_BYTES = 16 * MiB;

/** For large messages and caches together. Messages come first, and leave the caches at least 8 MiB. */
export const SHARED_BYTES = 92 * MiB;

export const MESSAGE_BYTES = { request: 38 * MiB, answer: 46 * MiB } as const;

/** Each cache's own bound. They have room for 1,000 tenants and 10,000 active users. */
export const CACHE_BYTES = {
  tenants: 10 * MiB,
  callers: 10 * MiB,
  toolPages: 10 * MiB,
  toolListings: 5 * MiB,
  clientSessions: 7 * MiB,
  sharedSessions: 3 * MiB,
  accessTokens: 5 * MiB,
  identityTokens: 4 * MiB,
  issuerKeys: 1 * MiB,
  oauthMetadata: 1 * MiB,
  requestCaps: 160 * KiB,
  sandboxEntries: 2 * MiB,
  loaderPages: 2 * MiB,
} as const;
