import { lockedHeaders, refusalHeaders } from "./headers.ts";
import { inlineHashes, refusalPage } from "./pages.ts";

/** Status, what happened, and what would change it. */
const REFUSALS = {
  not_found: [404, "There is no such page.", "A proxy's URL ends in /{app}/sandbox.html."],
  method_not_allowed: [405, "The sandbox only serves pages.", "Use GET."],
  invalid_parameter: [400, "A parameter of the sandbox URL is malformed.", "Check the URL."],
  tenant_not_found: [404, "There is no such tenant.", "Check the first label of the sandbox URL's hostname."],
  tenant_suspended: [403, "This tenant is suspended.", "Ask the gateway's operator."],
  tenant_unavailable: [503, "The tenant's policy could not be loaded.", "Try again shortly."],
  no_policy: [403, "This tenant has no policy in force: there is none yet, or it has expired.", "Publish a policy."],
  app_not_allowed: [404, "The policy has no entry for this app.", "Add one under apps."],
  origin_not_allowed: [403, "This page may not embed the sandbox.", "Add its origin to hostOrigins."],
  view_invalid: [403, "This sandbox URL was not signed for this app.", "Use the sandboxUrl of POST …/views as it is."],
  view_expired: [403, "This sandbox URL has expired.", "Open the view again with POST …/views."],
  view_stale: [409, "This origin does not belong to the current policy.", "Reload the view."],
  internal_error: [500, "The sandbox failed.", "Try again, or ask the gateway's operator."],
} as const;

export interface Refusal {
  reason: keyof typeof REFUSALS;
  /** More exact than the table's. */
  fix?: string;
}

/** Plain text that no browser frames or scripts. */
export function lockedRefusal({ reason, fix }: Refusal): Response {
  const [status, message, usualFix] = REFUSALS[reason];
  const headers = lockedHeaders();
  if (reason === "method_not_allowed") headers.set("allow", "GET, HEAD");
  return new Response(`${message} ${fix ?? usualFix} (${reason})\n`, { status, headers });
}

/** Stands in for the proxy, so that the user and the host both learn why there is no app. */
export async function framedRefusal({ reason, fix }: Refusal): Promise<Response> {
  const [status, message, usualFix] = REFUSALS[reason];
  const diagnostic = { kind: "refusal", reason, message, fix: fix ?? usualFix, fatal: true } as const;
  const page = refusalPage(diagnostic, reason !== "origin_not_allowed");
  return new Response(page, { status, headers: refusalHeaders(await inlineHashes("refusal")) });
}
