import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { MAX_POLICY_BYTES } from "../../policy/schema.ts";
import { failRead } from "../memory/failed-read.ts";
import { NoRoom, Room } from "../memory/room.ts";
import { problem } from "../problem.ts";
import { Deadline } from "../relay/deadline.ts";
import { hasReason } from "../relay/errors.ts";
import { Json } from "../relay/json.ts";
import { JsonFault } from "../relay/json-scanner.ts";
import { MAX_REQUEST_DEPTH, UPLOAD_SECONDS } from "../relay/limits.ts";
import type { Api } from "./router.ts";

export const DEFAULT_BODY_BYTES = 64 * 1024;
/** A policy in base64, and room for the header and the signature. */
export const MAX_JWS_BYTES = Math.ceil((MAX_POLICY_BYTES * 4) / 3) + 1024;

/** A policy is parsed and compiled, which takes this many times the room of a relayed message. */
const PARSED_WEIGHT = 3;

export function mayHaveBody(c: Context<Api>): boolean {
  return c.req.method !== "GET" && c.req.method !== "HEAD";
}

/** NaN if there is none. */
function declaredLength(c: Context<Api>): number {
  return Number(c.req.header("transfer-encoding") === undefined ? c.req.header("content-length") : undefined);
}

/** Runs `serve` once the isolate has room for a large body, which until then is not read. */
export async function withRoom(
  c: Context<Api>,
  maxSize: number,
  serve: () => Promise<Response | undefined>,
): Promise<Response | undefined> {
  const declared = declaredLength(c);
  if (declared <= DEFAULT_BODY_BYTES || declared > maxSize) return serve();
  // An app's long calls must not keep out the policy that would stop it.
  const room = new Room("request", c.get("tenant").objectId, PARSED_WEIGHT * MAX_JWS_BYTES);
  try {
    await room.take(PARSED_WEIGHT * (declared || maxSize));
    return await serve();
  } catch (error) {
    if (error instanceof NoRoom) return problem("unavailable", `${error.message} Try again shortly.`);
    throw error;
  } finally {
    room.leave();
  }
}

/** Refuses a body past `maxSize`, by its declared length or else while it is read, and JSON that nests too deeply. */
export async function bodyFault(c: Context<Api>, maxSize: number): Promise<Response | undefined> {
  if (!mayHaveBody(c)) return undefined;
  const onError = (): Response => problem("body_too_large", `This route takes a body of at most ${maxSize} bytes.`);
  const deadline = maxSize > DEFAULT_BODY_BYTES ? new Deadline(UPLOAD_SECONDS) : undefined;
  const inTime = <T>(reading: Promise<T>): Promise<T> => deadline?.wait(reading) ?? reading;
  try {
    // The runtime holds a body to its declared length, and reads it faster if its stream was never touched.
    if (!(declaredLength(c) <= maxSize)) {
      const tooLarge = await inTime(bodyLimit({ maxSize, onError })(c, async () => undefined).catch(failRead));
      if (tooLarge) return tooLarge;
    }
    // Hono keeps the text for the validators.
    const text = await inTime(c.req.text());
    // A JWS or a form is no JSON, and a scalar cannot nest.
    if (/^\s*[[{]/.test(text)) Json.parse(text, MAX_REQUEST_DEPTH);
    return undefined;
  } catch (error) {
    let cause = error instanceof JsonFault ? error.message : "it broke off before its end";
    if (hasReason(error, "upstream_timeout")) cause = `it took longer than the limit of ${UPLOAD_SECONDS} s`;
    return problem("invalid_request", `The body cannot be read: ${cause}.`);
  } finally {
    deadline?.pause();
  }
}
