import type { Denial } from "../../policy/decide.ts";

/** The headers to add to a request for an upstream. They are cached and shared: copy them, never change them. */
export interface Credential {
  allow: true;
  headers: Record<string, string>;
  /** Where a user can change who they are at the upstream: names who they are now. No session outlives it. */
  account?: string;
}

const SCHEME = "Bearer ";

export function bearer(token: string, account?: string): Credential {
  return { allow: true, headers: { authorization: SCHEME + token }, account };
}

export function bearerOf(headers: Record<string, string>): string | undefined {
  return headers.authorization?.slice(SCHEME.length);
}

/** Checked before `fetch` sees a credential, since its error for a bad header could quote the value. */
export function isHeaderValue(text: string): boolean {
  return /^[ -~]+$/.test(text);
}

export function secretMissing(name: string): Denial {
  return { allow: false, reason: "secret_missing", detail: `The secret ${name} is not stored` };
}
