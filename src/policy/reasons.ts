/** What is known about a refused request. An audit event fits as it is. */
export interface Circumstances {
  upstream?: string;
  method?: string;
  tool?: string;
  resource?: string;
  prompt?: string;
  app?: string;
  actor?: string;
  rule?: string;
  detail?: string;
}

export interface WireReason {
  reason: string;
  message: string;
}

interface Entry {
  /** What the caller is told. Causes that it must not tell apart share one message. */
  wire: string;
  message: string;
  /** For the tenant: the change that would allow the request. */
  advice(circumstances: Circumstances): string;
}

const quote = (name: string | undefined): string => JSON.stringify(name ?? "…");
const upstreamPath = (c: Circumstances): string => `upstreams.${c.upstream ?? "…"}`;
const appPath = (c: Circumstances): string => `apps.${c.app ?? "…"}`;
const rulePath = (c: Circumstances): string => `${upstreamPath(c)}.tools[${quote(c.rule ?? c.tool)}]`;

const NO_UPSTREAM = { wire: "upstream_not_allowed", message: "This upstream is not available." };
const NO_METHOD = { wire: "method_not_allowed", message: "This method is not allowed." };
const NO_TOOL = { wire: "tool_not_allowed", message: "This tool is not available." };
const NO_RESOURCE = { wire: "resource_not_allowed", message: "This resource is not available." };
const NO_PROMPT = { wire: "prompt_not_allowed", message: "This prompt is not available." };
const RULE_FAILED = { wire: "rule_failed", message: "The policy does not allow this call with these arguments." };
const RATE_LIMITED = { wire: "rate_limited", message: "Too many calls. Try again later." };

const REASONS = {
  tenant_suspended: {
    wire: "tenant_suspended",
    message: "This tenant is suspended.",
    advice: () => "Ask the gateway's operator to lift the suspension.",
  },
  no_policy: {
    wire: "no_policy",
    message: "This tenant has no policy in force.",
    advice: () => 'Publish a policy, or a newer one if its "exp" has passed.',
  },
  request_cap: { ...RATE_LIMITED, advice: () => "Ask the gateway's operator to raise this tenant's request cap." },

  upstream_not_allowed: { ...NO_UPSTREAM, advice: (c) => `Add ${quote(c.upstream)} to upstreams.` },
  upstream_not_in_token: {
    ...NO_UPSTREAM,
    advice: (c) => `Mint a token whose "upstreams" include ${quote(c.upstream)}.`,
  },
  upstream_not_in_app: {
    ...NO_UPSTREAM,
    advice: (c) => `A view reaches only its own upstream. Set ${appPath(c)}.upstream to ${quote(c.upstream)}.`,
  },

  method_not_allowed: { ...NO_METHOD, advice: (c) => `Add ${quote(c.method)} to ${upstreamPath(c)}.methods.` },
  method_not_in_app: { ...NO_METHOD, advice: (c) => `Add ${quote(c.method)} to ${appPath(c)}.requests.` },
  tasks_shared: {
    ...NO_METHOD,
    advice: (c) =>
      `The list would hold other users' tasks. Give ${upstreamPath(c)}.auth the type "oauth" or "identity".`,
  },
  not_relayed: {
    wire: "not_relayed",
    message: "The request could not be relayed.",
    advice: (c) => `The request failed before it was sent (${c.detail ?? "error"}); no policy change helps.`,
  },

  tool_not_allowed: { ...NO_TOOL, advice: (c) => `Add ${quote(c.tool)}: {} to ${upstreamPath(c)}.tools.` },
  tool_denied: { ...NO_TOOL, advice: (c) => `Remove "deny" from ${rulePath(c)}.` },
  tool_not_in_app: { ...NO_TOOL, advice: (c) => `Add ${quote(c.tool)} to ${appPath(c)}.tools.` },
  tool_unlisted: {
    ...NO_TOOL,
    advice: (c) => `The upstream lists no tool ${quote(c.tool)} for this user. Check the name; no policy change helps.`,
  },
  tool_not_visible: {
    ...NO_TOOL,
    advice: (c) =>
      `The upstream's _meta.ui.visibility hides ${quote(c.tool)} from the actor ${quote(c.actor)}. ` +
      "Call it as another actor, or have the upstream change that; no policy change helps.",
  },
  visibility_undeclared: {
    ...NO_TOOL,
    advice: (c) =>
      `Set ${upstreamPath(c)}.requireVisibility to false, or have the upstream declare "app" in the tool's _meta.ui.visibility.`,
  },
  listing_failed: {
    wire: "listing_failed",
    message: "The upstream's tool list could not be read, so the call cannot be checked.",
    advice: (c) => `Check that the server at ${upstreamPath(c)}.url is up and answers tools/list.`,
  },
  pin_mismatch: {
    wire: "pin_mismatch",
    message: "This tool's definition has changed since it was reviewed.",
    advice: (c) => `Review the tool's new definition, then set ${rulePath(c)}.pin to ${quote(c.detail)}.`,
  },
  html_pin_mismatch: {
    wire: "pin_mismatch",
    message: "This app's HTML has changed since it was reviewed.",
    advice: (c) => `Review the app's new HTML, then add ${quote(c.detail)} to apps.${c.rule ?? "…"}.pins.`,
  },
  rule_failed: {
    ...RULE_FAILED,
    advice: (c) => `Change or remove ${rulePath(c)}.when, which was false for this call.`,
  },
  rule_error: {
    ...RULE_FAILED,
    advice: (c) =>
      `${rulePath(c)}.when could not be evaluated (${c.detail ?? "error"}). ` +
      (c.detail === "too_costly"
        ? "Simplify it, or send less data."
        : "Check its types, and guard optional fields with has()."),
  },
  rate_limited: { ...RATE_LIMITED, advice: (c) => `Raise or remove ${rulePath(c)}.limit.` },
  approval_required: {
    wire: "approval_required",
    message: "This call needs the user's approval.",
    advice: (c) => `Approve the call and send it again, or remove "approval" from ${rulePath(c)}.`,
  },
  too_many_approvals: {
    ...RATE_LIMITED,
    advice: () => "Too many approvals are waiting. Answer some, or let them expire.",
  },
  approval_too_large: {
    wire: "approval_too_large",
    message: "This call needs approval, and its arguments exceed the 256 KiB that can be held for review.",
    advice: (c) => `Send smaller arguments, or remove "approval" from ${rulePath(c)}.`,
  },
  rules_unavailable: {
    wire: "rules_unavailable",
    message: "This call's limit or approval could not be checked. Try again.",
    advice: () => "The gateway could not reach its storage. Send the call again; no policy change is needed.",
  },

  resource_not_allowed: { ...NO_RESOURCE, advice: (c) => `Add ${quote(c.resource)} to ${upstreamPath(c)}.resources.` },
  resource_not_in_app: { ...NO_RESOURCE, advice: (c) => `Add ${quote(c.resource)} to ${appPath(c)}.resources.` },
  resource_uri_unsafe: {
    ...NO_RESOURCE,
    advice: (c) =>
      `The URI has dot segments or control characters, so no wildcard covers it. If it is meant, add it exactly to ${upstreamPath(c)}.resources.`,
  },
  prompt_not_allowed: { ...NO_PROMPT, advice: (c) => `Add ${quote(c.prompt)} to ${upstreamPath(c)}.prompts.` },
  prompt_not_in_app: { ...NO_PROMPT, advice: (c) => `Add "prompts/get" to ${appPath(c)}.requests.` },

  authorization_required: {
    wire: "authorization_required",
    message: "The user must connect this upstream first.",
    advice: (c) => `Have the user open the Connect link for ${quote(c.upstream)}; no policy change is needed.`,
  },
  secret_missing: {
    wire: "secret_missing",
    message: "The gateway has no credential for this upstream.",
    advice: (c) => `Store the secret that ${upstreamPath(c)}.auth names.`,
  },
  token_unavailable: {
    wire: "token_unavailable",
    message: "The gateway could not get an access token for this upstream. Try again.",
    advice: (c) => `Check ${upstreamPath(c)}.auth and its authorization server: ${c.detail ?? "no token was issued"}.`,
  },
  upstream_unauthorized: {
    wire: "upstream_unauthorized",
    message: "The upstream rejected the gateway's credential.",
    advice: (c) => `Check ${upstreamPath(c)}.auth and the secret that it names.`,
  },
} satisfies Record<string, Entry>;

export type Reason = keyof typeof REASONS;

export const REASON_NAMES = Object.keys(REASONS) as Reason[];

export function wireReason(reason: Reason): WireReason {
  const { wire, message } = REASONS[reason];
  return { reason: wire, message };
}

/** Takes any string, since a stored event may name a reason that this release does not know. */
export function advice(refusal: Circumstances & { reason: string }): string {
  const entry: Entry | undefined = Object.hasOwn(REASONS, refusal.reason)
    ? REASONS[refusal.reason as Reason]
    : undefined;
  return entry?.advice(refusal) ?? "";
}
