const DEADLINE_MS = 3_000;

/** A Durable Object call has no timeout of its own, and an object that hangs must not hang its callers. */
export async function withDeadline<T>(call: Promise<T>, ms = DEADLINE_MS): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error(`No answer within ${ms} ms`)), ms);
  try {
    return await Promise.race([call, late]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Waits a moment for another request's work. A promise cannot be shared for that: the runtime drops it, and
 * everyone who awaits it, when the request that made it ends.
 */
export function pause(): Promise<void> {
  return scheduler.wait(5);
}
