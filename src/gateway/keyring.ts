import { toBase64url } from "./bytes.ts";

const IV_BYTES = 12;
const encoder = new TextEncoder();
const scratch = new Uint8Array(8192);
const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

/** A tenant's data key was sealed under a gateway secret that is no longer configured. */
export class KeyUnavailable extends Error {
  constructor() {
    super("This tenant's data key is sealed under a gateway secret that is no longer configured.");
  }
}

/**
 * Keys derived by HKDF, one per purpose, so that a value made for one purpose is useless for any other.
 * The first secret seals; all of them open. A purpose is a constant, never input.
 */
export class Keyring {
  readonly #secrets: readonly string[];
  readonly #keys = new Map<string, CryptoKey[]>();

  constructor(secrets: readonly string[]) {
    this.#secrets = secrets;
  }

  get isEmpty(): boolean {
    return this.#secrets.length === 0;
  }

  /** Encrypts `text` with AES-GCM so that it opens only for the same `purpose` and `boundTo`. Gives base64url. */
  async seal(purpose: string, boundTo: string, text: string): Promise<string> {
    const [key] = this.#keys.get(purpose) ?? (await this.#derive(purpose));
    if (!key) throw new KeyUnavailable();
    const [iv, additionalData, data] = sealingInput(boundTo, text);
    const ivText = toBase64url(iv);
    const encrypted = await crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData }, key, data);
    // Twelve bytes fill whole base64 groups, so the two texts join into one.
    return ivText + toBase64url(new Uint8Array(encrypted));
  }

  /** Gives `undefined` for anything that `seal` did not make with these arguments. */
  async open(purpose: string, boundTo: string, sealed: string): Promise<string | undefined> {
    const additionalData = encoder.encode(boundTo);
    for (const key of this.#keys.get(purpose) ?? (await this.#derive(purpose))) {
      try {
        const bytes = Uint8Array.fromBase64(sealed, { alphabet: "base64url" });
        // Base64 has several spellings of the same bytes; only ours counts.
        if (toBase64url(bytes) !== sealed) return undefined;
        const algorithm = { name: "AES-GCM", iv: bytes.subarray(0, IV_BYTES), additionalData };
        return decoder.decode(await crypto.subtle.decrypt(algorithm, key, bytes.subarray(IV_BYTES)));
      } catch {
        // Malformed, forged, or sealed under the next secret.
      }
    }
    return undefined;
  }

  async #derive(purpose: string): Promise<CryptoKey[]> {
    const keys = await Promise.all(this.#secrets.map((secret) => derive(secret, purpose)));
    this.#keys.set(purpose, keys);
    return keys;
  }
}

/**
 * A fresh IV and the two texts in UTF-8, valid until the next call. Allocating buffers costs more than encrypting a
 * token, and Web Crypto copies its input before it returns.
 */
function sealingInput(boundTo: string, text: string): [Uint8Array, Uint8Array, Uint8Array] {
  const mostBytes = IV_BYTES + 3 * (boundTo.length + text.length);
  const buffer = mostBytes <= scratch.length ? scratch : new Uint8Array(mostBytes);
  const textStart = IV_BYTES + encoder.encodeInto(boundTo, buffer.subarray(IV_BYTES)).written;
  const end = textStart + encoder.encodeInto(text, buffer.subarray(textStart)).written;
  const iv = crypto.getRandomValues(buffer.subarray(0, IV_BYTES));
  return [iv, buffer.subarray(IV_BYTES, textStart), buffer.subarray(textStart, end)];
}

async function derive(secret: string, purpose: string): Promise<CryptoKey> {
  const material = await crypto.subtle.importKey("raw", encoder.encode(secret), "HKDF", false, ["deriveKey"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: encoder.encode(`sallyport/${purpose}`) };
  return crypto.subtle.deriveKey(hkdf, material, { name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
}
