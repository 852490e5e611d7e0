const SMALLEST_READ = 4 * 1024;
const LARGEST_READ = 256 * 1024;

/** Bytes gathered from many pieces, in time and space linear in their total. */
export class GrowingBytes {
  #buffer = new Uint8Array(0);
  length = 0;

  append(piece: Uint8Array, expectedTotal?: number): void {
    const length = this.length + piece.length;
    if (length > this.#buffer.length) {
      const larger = new Uint8Array(Math.max(length, expectedTotal ?? 2 ** Math.ceil(Math.log2(this.length * 2))));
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
  async read(): Promise<Uint8Array | undefined> {
    const buffer = this.#last?.buffer;
    const size = buffer?.byteLength ?? 0;
    const reuses = buffer && (size === LARGEST_READ || (this.#last?.length ?? 0) < size / 2);
    const view = reuses ? new Uint8Array(buffer) : new Uint8Array(Math.max(SMALLEST_READ, size * 8));
    const { done, value } = await this.#reader.read(view);
    this.#last = value;
    return done ? undefined : value;
  }

  release(): void {
    this.#reader.releaseLock();
  }

  cancel(): void {
    this.#reader.cancel().catch(() => {});
  }
}

/** Writes text as UTF-8 through one buffer, so that it is never held twice. */
export async function copyText(text: string, write: (piece: Uint8Array) => Promise<void>): Promise<void> {
  const buffer = new Uint8Array(Math.min(LARGEST_READ, 3 * text.length));
  const encoder = new TextEncoder();
  for (let at = 0; at < text.length; ) {
    // One more character than can fit, so that the cut never parts a surrogate pair.
    const { read, written } = encoder.encodeInto(text.slice(at, at + buffer.length + 1), buffer);
    await write(buffer.subarray(0, written));
    at += read;
  }
}

/** The body's length, where the headers state it. The runtime decompresses a body, but leaves its headers. */
export function statedLength(headers: Headers): number | undefined {
  const length = headers.get("content-length");
  return length === null || headers.has("content-encoding") ? undefined : Number(length);
}
