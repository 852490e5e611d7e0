import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { problem } from "../problem.ts";
import type { Api } from "./router.ts";

export const DEFAULT_BODY_BYTES = 64 * 1024;
const MAX_DEPTH = 64;

/** Refuses a body past `maxSize`, by its declared length or else while it is read, and JSON that nests too deeply. */
export async function bodyFault(c: Context<Api>, maxSize: number): Promise<Response | undefined> {
  if (c.req.method === "GET" || c.req.method === "HEAD") return undefined;
  const onError = (): Response => problem("body_too_large", `This route takes a body of at most ${maxSize} bytes.`);
  try {
    // The runtime holds a body to its declared length, and reads it faster if its stream was never touched.
    const declared = c.req.header("transfer-encoding") === undefined ? c.req.header("content-length") : undefined;
    if (!(Number(declared) <= maxSize)) {
      const tooLarge = await bodyLimit({ maxSize, onError })(c, async () => undefined);
      if (tooLarge) return tooLarge;
    }
    // Hono keeps the text for the validators.
    if (!nestsTooDeeply(await c.req.text())) return undefined;
  } catch {
    return problem("invalid_request", "The body broke off before its end.");
  }
  return problem("invalid_request", `JSON nests at most ${MAX_DEPTH} levels deep.`);
}

function nestsTooDeeply(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length && depth <= MAX_DEPTH; at++) {
    const character = json[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "{" || character === "[") depth++;
    else if (character === "}" || character === "]") depth--;
  }
  return depth > MAX_DEPTH;
}
