import { Room } from "../../memory/room.ts";
import { ChunkReader, gather, WIDE_READ } from "../chunks.ts";
import { Deadline } from "../deadline.ts";
import { invalidRequest, RelayError } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { SMALL_MESSAGE_BYTES, UPLOAD_SECONDS } from "../limits.ts";
import { CODE } from "../protocol.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Reads a client's message, and stops at the limit. */
export function readBody(exchange: Exchange, request: Request): Promise<ArrayBuffer | string> {
  const length = request.headers.get("content-length");
  const stated = length === null ? undefined : Number(length);
  const isSmall = stated !== undefined && stated <= SMALL_MESSAGE_BYTES;
  return isSmall || !request.body ? request.arrayBuffer() : readLarge(exchange, request.body, stated);
}

export function textOf(body: ArrayBuffer | Uint8Array | string): string {
  if (typeof body === "string") return body;
  try {
    return utf8.decode(body);
  } catch {
    throw invalidRequest("The body is not valid UTF-8.", CODE.parse);
  }
}

/** Gives text, so that the bytes are not kept beside it while the call runs. */
async function readLarge(exchange: Exchange, body: ReadableStream, stated: number | undefined): Promise<string> {
  const room = new Room("request", exchange.tenant.objectId);
  exchange.onClose(() => room.leave());
  const reader = new ChunkReader(body);
  const deadline = new Deadline(UPLOAD_SECONDS);
  const read = (): Promise<Uint8Array | undefined> =>
    deadline.wait(reader.read(WIDE_READ)).catch(() => {
      const message = `The body broke off, or took longer than the limit of ${UPLOAD_SECONDS} s.`;
      throw new RelayError(408, CODE.invalidRequest, "request_timeout", message);
    });
  const bytes = await gather(room, new Uint8Array(0), read, stated).finally(() => deadline.pause());
  if (!bytes) {
    throw new RelayError(413, CODE.invalidRequest, "request_too_large", "The body is larger than the limit of 8 MiB.");
  }
  const text = textOf(bytes);
  room.settle(bytes.length, text);
  return text;
}
