/** Writes one structured line about something that the operator should look at. */
export function logFailure(event: string, cause: unknown, fields?: Record<string, unknown>): void {
  const error = cause instanceof Error ? (cause.stack ?? cause.message) : String(cause);
  console.error(JSON.stringify({ level: "error", event, ...fields, error }));
}
