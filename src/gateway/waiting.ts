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
 * A deploy restarts objects without warning, so a read that the runtime marks retryable gets a second try within the
 * deadline. An overloaded object never does. `read` must get a new stub each time.
 */
export function readFromObject<T>(read: () => Promise<T>): Promise<T> {
  return withDeadline(
    read().catch((error: Error & { retryable?: boolean; overloaded?: boolean }) => {
      if (error.retryable && !error.overloaded) return read();
      throw error;
    }),
  );
}

/**
 * Waits a moment for another request's work. A promise cannot be shared for that: the runtime drops it, and
 * everyone who awaits it, when the request that made it ends.
 */
export function pause(): Promise<void> {
  return scheduler.wait(5);
}
