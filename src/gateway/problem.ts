import type { TypedResponse } from "hono";

/** Every `code` that the API answers with, its HTTP status and its title. */
export const PROBLEMS = {
  invalid_request: [400, "The request is malformed"],
  unauthorized: [401, "A valid credential is required"],
  forbidden: [403, "This credential may not do that"],
  tenant_suspended: [403, "The tenant is suspended"],
  bad_signature: [403, "The signature is not from a policy key"],
  no_policy: [403, "The tenant has no policy in force"],
  upstream_not_allowed: [403, "The upstream is not allowed"],
  app_not_allowed: [403, "The app is not allowed"],
  not_found: [404, "Not found"],
  method_not_allowed: [405, "The method is not allowed"],
  conflict: [409, "The request conflicts with the current state"],
  tenant_exists: [409, "The tenant exists"],
  version_not_newer: [409, "The policy version is not newer"],
  stale_statement: [409, "The policy keys have changed"],
  limit_reached: [409, "A limit is reached"],
  body_too_large: [413, "The body is too large"],
  unsupported_media_type: [415, "The media type is not supported"],
  unknown_host: [421, "This hostname is not served"],
  invalid_policy: [422, "The policy is invalid"],
  invalid_statement: [422, "The statement is invalid"],
  internal_error: [500, "Internal error"],
  upstream_failed: [502, "The upstream failed"],
  misconfigured: [503, "The gateway is misconfigured"],
  unavailable: [503, "Storage is unavailable"],
} as const satisfies Record<string, readonly [status: number, title: string]>;

export type ProblemCode = keyof typeof PROBLEMS;

/** Typed so that any route may return it, whatever else the route declares. */
export type Problem = Response & TypedResponse<never, never, never>;

/** An RFC 9457 answer. */
export function problem(code: ProblemCode, detail: string, members?: Record<string, unknown>): Problem {
  const [status, title] = PROBLEMS[code];
  const headers = new Headers({ "content-type": "application/problem+json", "cache-control": "no-store" });
  if (code === "unauthorized") headers.set("www-authenticate", "Bearer");
  if (code === "unavailable") headers.set("retry-after", "1");
  const body = { type: `urn:sallyport:problem:${code}`, title, status, code, detail, ...members };
  return new Response(JSON.stringify(body), { status, headers }) as Problem;
}

export function methodNotAllowed(allowed: string[]): Problem {
  const refusal = problem("method_not_allowed", `This path takes ${allowed.join(", ")}.`);
  refusal.headers.set("allow", allowed.join(", "));
  return refusal;
}
