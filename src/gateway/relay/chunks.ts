import { failRead } from "../memory/failed-read.ts";
import type { Room } from "../memory/room.ts";
import { lengthOf, type Pieces } from "./json-edit.ts";
import { SMALL_MESSAGE_BYTES } from "./limits.ts";

const FIRST_READ = 4 * 1024;
/** The buffer of a message that has room. Without any, it is no larger than a small message. */
export const WIDE_READ = 256 * 1024;
const DISCARD_BYTES = 256;
const DISCARD_MS = 1000;

const encoder = new TextEncoder();

/** Bytes gathered from many pieces, in time and space linear in their total. */
export class GrowingBytes {
  #buffer = new Uint8Array(0);
  length = 0;

  /** `capacity` is the size to grow to, if it must. */
  append(piece: Uint8Array, capacity = 2 * this.length): void {
    const length = this.length + piece.length;
    if (length > this.#buffer.length) {
      const larger = new Uint8Array(Math.max(length, capacity));
      larger.set(this.bytes);
      this.#buffer = larger;
    }
    this.#buffer.set(piece, this.length);
    this.length = length;
  }

  get bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.length);
  }
}

/** Reads the rest of a message, as there is room. Undefined as soon as it is past the room's limit. */
export async function gather(
  room: Room,
  head: Uint8Array,
  read: () => Promise<Uint8Array | undefined>,
  statedBytes: number | undefined,
  onRoom?: () => void,
): Promise<Uint8Array | undefined> {
  const gathered = new GrowingBytes();
  let capacity = SMALL_MESSAGE_BYTES;
  for (let piece: Uint8Array | undefined = head; piece; piece = await read()) {
    const bytes = statedBytes ?? gathered.length + piece.length;
    if (bytes > room.limit) return undefined;
    if (bytes > capacity) {
      capacity = statedBytes ?? Math.max(WIDE_READ, 2 ** Math.ceil(Math.log2(bytes)));
      await room.take(capacity, statedBytes === undefined);
      onRoom?.();
    }
    gathered.append(piece, capacity);
  }
  return gathered.bytes;
}

/**
 * Reads a body into one buffer that grows with the traffic. The default reader allocates a few KiB per chunk, which
 * makes a large body several times dearer.
 */
export class ChunkReader {
  readonly #reader: ReadableStreamBYOBReader;
  #last: Uint8Array | undefined;

  constructor(body: ReadableStream) {
    this.#reader = body.getReader({ mode: "byob" });
  }

  /** The chunk is valid until the next read. */
  read(largest = SMALL_MESSAGE_BYTES): Promise<Uint8Array | undefined> {
    const buffer = this.#last?.buffer;
    const size = buffer?.byteLength ?? 0;
    const wanted = Math.min(largest, (this.#last?.length ?? 0) < size / 2 ? size : Math.max(FIRST_READ, size * 8));
    const view = buffer && wanted === size ? new Uint8Array(buffer) : new Uint8Array(wanted);
    // A connection may be silent for long, and must not keep a wide buffer meanwhile.
    this.#last = undefined;
    return this.#reader.read(view).then(({ done, value }) => {
      this.#last = value;
      return done ? undefined : value;
    }, failRead);
  }

  release(): void {
    this.#reader.releaseLock();
  }

  cancel(): void {
    this.#reader.cancel().catch(() => {});
  }
}

/** Cancelling a body closes its connection, so a short one that ends soon is read instead. */
export function discard({ body }: Response): void {
  const reader = body?.getReader({ mode: "byob" });
  if (!reader) return;
  const cancel = (): void => void reader.cancel().catch(() => {});
  const timer = setTimeout(cancel, DISCARD_MS);
  reader.readAtLeast(DISCARD_BYTES, new Uint8Array(DISCARD_BYTES)).then(
    ({ value }) => {
      clearTimeout(timer);
      if (value?.length === DISCARD_BYTES) cancel();
    },
    () => clearTimeout(timer),
  );
}

/** Writes text as UTF-8 through one buffer, so that it is never held twice. */
export async function copyText(pieces: Pieces, write: (bytes: Uint8Array) => Promise<void>): Promise<void> {
  const buffer = new Uint8Array(Math.min(WIDE_READ, lengthOf(pieces)));
  let filled = 0;
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; ) {
      // One more character than can fit, so that the cut never parts a surrogate pair.
      const { read, written } = encoder.encodeInto(piece.slice(at, at + buffer.length + 1), buffer.subarray(filled));
      at += read;
      filled += written;
      if (at === piece.length) break;
      await write(buffer.subarray(0, filled));
      filled = 0;
    }
  }
  await write(buffer.subarray(0, filled));
}

/** The body's length, where the headers state it. The runtime decompresses a body, but leaves its headers. */
export function statedLength(headers: Headers): number | undefined {
  const length = headers.get("content-length");
  return length === null || headers.has("content-encoding") ? undefined : Number(length);
}
