export const EVENT_STREAM = "text/event-stream";
export const KEEP_ALIVE = ":\n\n";
export const EVENT_START = "event: message\ndata: ";
export const EVENT_END = "\n\n";

/** Ends a half-written event under a type that clients ignore, so that an error can follow it. */
export const EVENT_BROKEN = `\nevent: broken${EVENT_END}`;

/** In valid JSON a line break can only be white space, so it is safe to replace. */
export function sseEvent(message: string, id?: string): string {
  return `${id === undefined ? "" : `id: ${id}\n`}${EVENT_START}${message.replace(/[\r\n]/g, " ")}${EVENT_END}`;
}

export function respondWith(
  headers: Record<string, string>,
  body: BodyInit | null,
  status = 200,
  type = "application/json",
): Response {
  if (body !== null) headers["content-type"] = type;
  return new Response(body, { status, headers });
}
