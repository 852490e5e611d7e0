import {
  InsecureTokenEndpointError,
  IssuerMismatchError,
  OAuthError,
  OAuthErrorCode,
  RegistrationRejectedError,
} from "@modelcontextprotocol/client";
import { OutboundError } from "../../outbound.ts";

const KNOWN_CODES: ReadonlySet<string> = new Set(Object.values(OAuthErrorCode));
/** RFC 6749's code, then GitHub's, Slack's, and those of OpenID Connect that say the user must come back. */
const GRANT_ENDED: ReadonlySet<string> = new Set([
  OAuthErrorCode.InvalidGrant,
  "bad_refresh_token",
  "invalid_refresh_token",
  "interaction_required",
  "login_required",
  "consent_required",
]);

/**
 * Says why an OAuth request failed, in our own words only. The SDK's messages quote the server's answer, and a server
 * may echo there the secret or token that it was sent.
 */
export function describeFailure(error: unknown): string {
  if (error instanceof OutboundError) return error.message;
  if (error instanceof OAuthError) return `the authorization server answered ${describeCode(error.code)}`;
  if (error instanceof IssuerMismatchError) return "the authorization server is not the issuer that was expected";
  if (error instanceof RegistrationRejectedError)
    return `the authorization server refused to register a client (${error.status})`;
  if (error instanceof InsecureTokenEndpointError) return "the token endpoint must use https";
  return "the authorization server's answer is not valid OAuth";
}

export function describeCode(code: string): string {
  return KNOWN_CODES.has(code) ? code : "with an error";
}

export function hasGrantEnded(error: unknown): boolean {
  return error instanceof OAuthError && GRANT_ENDED.has(error.code);
}

export function isUnknownClient(error: unknown): boolean {
  return error instanceof OAuthError && error.code === OAuthErrorCode.InvalidClient;
}
