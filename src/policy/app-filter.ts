import { indexPatterns } from "./pattern-index.ts";
import { matchesPattern } from "./patterns.ts";
import { mayEscapePrefix } from "./resource-uri.ts";
import type { AppPolicy, Policy, ToolRule } from "./schema.ts";

/** What the proxy lets an app send. It goes into a public page, so it holds the entry's own names and no rule. */
export interface AppFilter {
  app: string;
  upstream?: string | undefined;
  tools: string[];
  /** The part of `tools` that the upstream has a rule for. */
  upstreamTools: string[];
  /** The part of `tools` that the upstream denies. */
  deniedTools: string[];
  /** The part of `tools` under a rule that only the relay can enforce. */
  relayedTools: string[];
  resources: string[];
  functions: string[];
  requests: string[];
}

export interface AppRefusal {
  reason: "tool_not_allowed" | "resource_not_allowed" | "function_not_allowed" | "request_not_allowed";
  message: string;
  /** The change of policy that would allow it. For the host, not the app. */
  fix: string;
}

const ALWAYS_ALLOWED = [
  "ping",
  "notifications/cancelled",
  "notifications/message",
  "notifications/progress",
  "ui/initialize",
  "ui/notifications/data-model-change",
  "ui/notifications/initialized",
  "ui/notifications/request-teardown",
  "ui/notifications/size-change",
  "ui/notifications/size-changed",
  "ui/request-display-mode",
];

export function appFilter(policy: Policy, app: string, entry: AppPolicy): AppFilter {
  const upstream = entry.upstream === undefined ? undefined : policy.upstreams[entry.upstream];
  const rules = Object.entries(upstream?.tools ?? {});
  const toolsWhere = (test: (rule: ToolRule) => unknown): string[] =>
    commonPatterns(
      entry.tools,
      rules.filter(([, rule]) => test(rule)).map(([pattern]) => pattern),
    );
  return {
    app,
    upstream: entry.upstream,
    tools: entry.tools,
    upstreamTools: upstream ? toolsWhere((rule) => !rule.deny) : entry.tools,
    deniedTools: toolsWhere((rule) => rule.deny),
    relayedTools: toolsWhere((rule) => rule.when !== undefined || rule.limit || rule.approval || rule.pin),
    resources: upstream ? commonPatterns(entry.resources, upstream.resources) : entry.resources,
    functions: entry.functions,
    requests: entry.requests,
  };
}

/** Patterns for the names that both lists match. Two prefixes are either nested or disjoint. */
function commonPatterns(a: readonly string[], b: readonly string[]): string[] {
  const within = (narrow: readonly string[], wide: readonly string[]): string[] => {
    const index = indexPatterns(wide);
    return narrow.filter((pattern) => index.covering(pattern).length > 0);
  };
  return [...new Set([...within(a, b), ...within(b, a)])];
}

/** @param relayed Whether the gateway signed the proxy's URL, so that the view's calls go through the relay. */
export function refuseAppMessage(
  filter: AppFilter,
  relayed: boolean,
  method: string,
  params: Record<string, unknown> | undefined,
): AppRefusal | undefined {
  if (method === "tools/call") return refuseTool(filter, relayed, params?.name);
  if (method === "resources/read") return refuseResource(filter, params?.uri);
  if (method === "ui/requests/function-call") return refuseUnlisted(filter, "function", params?.call);
  if (ALWAYS_ALLOWED.includes(method)) return undefined;
  const refusal = refuseUnlisted(filter, "request", method);
  return refusal ?? (method === "resources/subscribe" ? refuseResource(filter, params?.uri) : undefined);
}

function refuseTool(filter: AppFilter, relayed: boolean, name: unknown): AppRefusal | undefined {
  if (typeof name !== "string" || !matchesPattern(filter.tools, name)) return unlisted(filter, "tool", name);
  const rules = `upstreams.${filter.upstream}.tools`;
  let fix: string | undefined;
  if (matchesPattern(filter.deniedTools, name)) fix = `Remove the "deny" that covers it from ${rules}.`;
  else if (!matchesPattern(filter.upstreamTools, name)) fix = `Add ${quote(name)}: {} to ${rules}.`;
  else if (!relayed && matchesPattern(filter.relayedTools, name)) {
    fix = `Only the relay can enforce its rule in ${rules}: open the view with POST /v1/tenants/{tenant}/views.`;
  }
  return fix === undefined ? undefined : { ...unlisted(filter, "tool", name), fix };
}

function refuseResource(filter: AppFilter, uri: unknown): AppRefusal | undefined {
  const { resources } = filter;
  if (typeof uri === "string" && (mayEscapePrefix(uri) ? resources.includes(uri) : matchesPattern(resources, uri))) {
    return undefined;
  }
  return unlisted(filter, "resource", uri, filter.upstream && ` and upstreams.${filter.upstream}.resources`);
}

function refuseUnlisted(filter: AppFilter, kind: "function" | "request", name: unknown): AppRefusal | undefined {
  return typeof name === "string" && matchesPattern(filter[`${kind}s`], name)
    ? undefined
    : unlisted(filter, kind, name);
}

function unlisted(
  { app }: AppFilter,
  kind: "tool" | "resource" | "function" | "request",
  name: unknown,
  otherList = "",
): AppRefusal {
  return {
    reason: `${kind}_not_allowed`,
    message: `The ${kind} ${quote(name)} is not allowed.`,
    fix: `Add ${quote(name)} to apps.${app}.${kind}s${otherList}.`,
  };
}

/** An app's own text, made short and unmistakable for a diagnostic. */
export function quote(text: unknown): string {
  return typeof text === "string" ? JSON.stringify(text.slice(0, 300)) : "(no name)";
}
