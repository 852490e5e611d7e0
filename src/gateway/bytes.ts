const encoder = new TextEncoder();

export function toBase64url(bytes: Uint8Array): string {
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}

/** 256 random bits, unless told otherwise, as base64url. */
export function randomText(bytes = 32): string {
  return toBase64url(crypto.getRandomValues(new Uint8Array(bytes)));
}

/** The SHA-256 of `text` in UTF-8, as base64url. */
export async function sha256(text: string): Promise<string> {
  return toBase64url(new Uint8Array(await crypto.subtle.digest("SHA-256", encoder.encode(text))));
}

/** Compares in a time that depends on the length of `given` alone. */
export function timingSafeEqual(given: string, expected: string): boolean {
  const a = encoder.encode(given);
  const b = encoder.encode(expected);
  const sameLength = a.length === b.length;
  return crypto.subtle.timingSafeEqual(a, sameLength ? b : a) && sameLength;
}
