/** What compiled conditions and their patterns may hold, in estimated bytes. The gateway counts them among its caches. */
export const CEL_CACHE_BYTES = { conditions: 512 * 1024, patterns: 352 * 1024 } as const;
