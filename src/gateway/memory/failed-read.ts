/**
 * Rethrows the error of a failed read from a stream. workerd keeps that error for as long as the stream lives, and the
 * error's stack frames keep alive whoever was reading, and so the stream: none of them would ever be collected.
 * V8 lets go of the frames once it has made them into text.
 */
export function failRead(error: unknown): never {
  void (error as Error | undefined)?.stack;
  throw error;
}
