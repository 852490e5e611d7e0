import { ChunkReader, GrowingBytes, statedLength } from "../chunks.ts";
import { invalidRequest, RelayError } from "../errors.ts";
import { MAX_REQUEST_BYTES, SMALL_MESSAGE_BYTES } from "../limits.ts";
import type { Room } from "../memory.ts";
import { CODE } from "../protocol.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Reads a client's message, and stops at the limit. */
export async function readBody(request: Request, room: Room): Promise<string> {
  const length = statedLength(request.headers);
  const isSmall = length !== undefined && length <= SMALL_MESSAGE_BYTES;
  const bytes = isSmall || !request.body ? await request.arrayBuffer() : await readLarge(request.body, length, room);
  try {
    return utf8.decode(bytes);
  } catch {
    throw invalidRequest("The body is not valid UTF-8.", CODE.parse);
  }
}

async function readLarge(body: ReadableStream, length: number | undefined, room: Room): Promise<Uint8Array> {
  const reader = new ChunkReader(body);
  const gathered = new GrowingBytes();
  for (let chunk: Uint8Array | undefined = new Uint8Array(0); chunk; chunk = await reader.read()) {
    const size = Math.max(length ?? 0, gathered.length + chunk.length);
    if (size > MAX_REQUEST_BYTES) {
      throw new RelayError(
        413,
        CODE.invalidRequest,
        "request_too_large",
        "The body is larger than the limit of 8 MiB.",
      );
    }
    await room.fit(size);
    gathered.append(chunk);
  }
  return gathered.bytes;
}
