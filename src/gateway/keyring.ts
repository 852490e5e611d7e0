import { toBase64url } from "./bytes.ts";

const IV_BYTES = 12;
const encoder = new TextEncoder();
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
    const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
    const additionalData = encoder.encode(boundTo);
    const encrypted = await crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData }, key, encoder.encode(text));
    // Twelve bytes fill whole base64 groups, so the two texts join into one.
    return toBase64url(iv) + toBase64url(new Uint8Array(encrypted));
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

async function derive(secret: string, purpose: string): Promise<CryptoKey> {
  const material = await crypto.subtle.importKey("raw", encoder.encode(secret), "HKDF", false, ["deriveKey"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: encoder.encode(`sallyport/${purpose}`) };
  return crypto.subtle.deriveKey(hkdf, material, { name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
}
