import { ChunkReader, GrowingBytes } from "../chunks.ts";
import { Deadline } from "../deadline.ts";
import { invalidRequest, RelayError } from "../errors.ts";
import { SMALL_MESSAGE_BYTES } from "../limits.ts";
import type { Room } from "../memory.ts";
import { CODE } from "../protocol.ts";

const UPLOAD_SECONDS = 120;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Reads a client's message, and stops at the limit. */
export function readBody(request: Request, room: Room): Promise<ArrayBuffer | string> {
  const length = request.headers.get("content-length");
  const stated = length === null ? undefined : Number(length);
  const isSmall = stated !== undefined && stated <= SMALL_MESSAGE_BYTES;
  return isSmall || !request.body ? request.arrayBuffer() : readLarge(request.body, stated, room);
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
async function readLarge(body: ReadableStream, stated: number | undefined, room: Room): Promise<string> {
  const reader = new ChunkReader(body);
  // An upload that stalls would keep its room from others.
  const deadline = new Deadline(UPLOAD_SECONDS);
  const read = (): Promise<Uint8Array | undefined> =>
    deadline.wait(reader.read()).catch(() => {
      const message = `The body broke off, or took longer than the limit of ${UPLOAD_SECONDS} s.`;
      throw new RelayError(408, CODE.invalidRequest, "request_timeout", message);
    });
  const bytes = await room.gather(new GrowingBytes(), read, stated).finally(() => deadline.pause());
  if (bytes) return textOf(bytes);
  throw new RelayError(413, CODE.invalidRequest, "request_too_large", "The body is larger than the limit of 8 MiB.");
}
