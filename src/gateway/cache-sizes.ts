import { CEL_CACHE_BYTES } from "../policy/cel/cache-bytes.ts";

const MiB = 2 ** 20;

/**
 * What each of an isolate's caches may hold, in estimated bytes. They stand together because they share the isolate's
 * 128 MB with the messages under way. Their sum is 61 MiB, and has room for 1,000 tenants and 10,000 active users.
 */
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
  requestCaps: 160 * 1024,
  ...CEL_CACHE_BYTES,
  sandboxEntries: 2 * MiB,
  loaderPages: 2 * MiB,
} as const;
