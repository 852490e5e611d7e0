/** What compiled conditions and their patterns may hold, in estimated bytes. */
export const CEL_CACHE_BYTES = { conditions: 4 * 2 ** 20, patterns: 2 * 2 ** 20 } as const;
