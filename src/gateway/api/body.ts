import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { problem } from "../problem.ts";
import { Json } from "../relay/json.ts";
import { JsonFault } from "../relay/json-scanner.ts";
import { MAX_REQUEST_DEPTH } from "../relay/limits.ts";
import type { Api } from "./router.ts";

export const DEFAULT_BODY_BYTES = 64 * 1024;

export function mayHaveBody(c: Context<Api>): boolean {
  return c.req.method !== "GET" && c.req.method !== "HEAD";
}

/** Refuses a body past `maxSize`, by its declared length or else while it is read, and JSON that nests too deeply. */
export async function bodyFault(c: Context<Api>, maxSize: number): Promise<Response | undefined> {
  if (!mayHaveBody(c)) return undefined;
  const onError = (): Response => problem("body_too_large", `This route takes a body of at most ${maxSize} bytes.`);
  try {
    // The runtime holds a body to its declared length, and reads it faster if its stream was never touched.
    const declared = c.req.header("transfer-encoding") === undefined ? c.req.header("content-length") : undefined;
    if (!(Number(declared) <= maxSize)) {
      const tooLarge = await bodyLimit({ maxSize, onError })(c, async () => undefined);
      if (tooLarge) return tooLarge;
    }
    // Hono keeps the text for the validators.
    const text = await c.req.text();
    // A JWS or a form is no JSON, and a scalar cannot nest.
    if (/^\s*[[{]/.test(text)) Json.parse(text, MAX_REQUEST_DEPTH);
    return undefined;
  } catch (error) {
    const cause = error instanceof JsonFault ? error.message : "it broke off before its end";
    return problem("invalid_request", `The body cannot be read: ${cause}.`);
  }
}
