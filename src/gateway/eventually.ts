/**
 * What a function returns that usually answers from a cache. Each call of an async function costs a promise and a
 * frame of several hundred bytes, which adds up on the relay's path.
 */
export type Eventually<T> = T | Promise<T>;

/** Runs `next` at once if the value is at hand. */
export function after<T, U>(value: Eventually<T>, next: (value: T) => Eventually<U>): Eventually<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}
