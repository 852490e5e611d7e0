import type { Gateway } from "../../context.ts";
import { allowsOrigin } from "../../cors.ts";
import type { Tenant } from "../../tenants/tenant.ts";
import { RelayError } from "../errors.ts";
import { REQUEST_ID_HEADER } from "../exchange.ts";
import { CODE } from "../protocol.ts";

const EXPOSED_HEADERS = `mcp-session-id, www-authenticate, ${REQUEST_ID_HEADER}`;

/** Refuses a page that the policy does not name, and lets one that it does read the answer. */
export function checkOrigin(
  request: Request,
  gateway: Gateway,
  tenant: Tenant | undefined,
  responseHeaders: Record<string, string>,
): void {
  const origin = request.headers.get("origin");
  if (origin === null) return;
  if (!allowsOrigin(gateway, tenant, origin)) {
    throw new RelayError(403, CODE.refused, "origin_not_allowed", "This origin is not among the policy's hostOrigins.");
  }
  responseHeaders["access-control-allow-origin"] = origin;
  responseHeaders["access-control-expose-headers"] = EXPOSED_HEADERS;
  responseHeaders.vary = "origin";
}

export function answerPreflight(request: Request, responseHeaders: Record<string, string>): void {
  responseHeaders["access-control-allow-methods"] = "GET, POST, DELETE";
  // Mcp-Param headers have no fixed names. Only the ones that the relay knows go any further.
  responseHeaders["access-control-allow-headers"] = request.headers.get("access-control-request-headers") ?? "";
  responseHeaders["access-control-max-age"] = "7200";
}
