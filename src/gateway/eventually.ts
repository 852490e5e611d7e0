/**
 * What a function returns that usually answers from a cache. Each async function and await costs a promise or two,
 * which adds up on the relay's path.
 */
export type Eventually<T> = T | Promise<T>;
