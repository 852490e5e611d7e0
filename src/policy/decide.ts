import type { ConditionVariables } from "./cel/condition.ts";
import type { CompiledApp, CompiledPolicy, CompiledRule, CompiledUpstream, Limit } from "./compile.ts";
import type { PatternIndex } from "./pattern-index.ts";
import type { Reason } from "./reasons.ts";
import { mayEscapePrefix } from "./resource-uri.ts";
import type { ToolFacts } from "./tool-facts.ts";

export type { Limit };

export interface Principal {
  subject: string;
  issuer?: string;
  claims: Record<string, unknown>;
  actor: "model" | "host" | "app";
  /** A view's entry under `apps`. */
  app?: string;
  /** Narrows the token to these upstreams. */
  upstreams?: string[];
}

export interface Denial {
  allow: false;
  /** The precise cause, for the trail. `wireReason` says what the caller learns. */
  reason: Reason;
  /** For the caller: `approvalId`, `retryAfterSeconds`, `url`. */
  data?: Record<string, unknown>;
  /** The pattern of the tool rule that refused. For the trail only. */
  rule?: string;
  /** For the trail only. Never an argument or a result. */
  detail?: string;
}

export interface Permit {
  allow: true;
  /** For the trail: how a call got past `approval` or `limit`. */
  reason?: "approved" | "continued";
  data?: { approvalId: string };
}

export type Decision = Permit | Denial;

/** The policy allows the call, provided that it is within these limits and, where so marked, approved. */
export interface Allowed {
  allow: true;
  limits: Limit[];
  approval: boolean;
}

/** The parts of a policy that govern one caller at one upstream. */
interface Scope {
  allow: true;
  upstream: CompiledUpstream;
  app: CompiledApp | undefined;
}

interface ToolScope extends Scope {
  rules: CompiledRule[];
}

const ALLOW: Decision = Object.freeze({ allow: true });

const deny = (reason: Reason, rule?: string, detail?: string): Denial => ({ allow: false, reason, rule, detail });
const verdict = (scope: Scope | Denial): Decision => (scope.allow ? ALLOW : scope);

export function decideUpstream(policy: CompiledPolicy, who: Principal, upstream: string): Decision {
  return verdict(findScope(policy, who, upstream));
}

/** For methods beyond the specification's. */
export function decideMethod(policy: CompiledPolicy, who: Principal, upstream: string, method: string): Decision {
  const scope = findScope(policy, who, upstream);
  if (!scope.allow) return scope;
  if (!scope.upstream.methods.matches(method)) return deny("method_not_allowed");
  return scope.app && !scope.app.requests.matches(method) ? deny("method_not_in_app") : ALLOW;
}

/** What can be said from the name alone, before the upstream's listing is fetched. */
export function decideToolName(policy: CompiledPolicy, who: Principal, upstream: string, name: string): Decision {
  return verdict(findToolScope(policy, who, upstream, name));
}

export function decideToolListing(policy: CompiledPolicy, who: Principal, upstream: string, tool: ToolFacts): Decision {
  return verdict(findListedScope(policy, who, upstream, tool));
}

/** `tool` is undefined if the upstream does not list it. `args` is called only if a rule has a `when`. */
export function decideToolCall(
  policy: CompiledPolicy,
  who: Principal,
  upstream: string,
  tool: ToolFacts | undefined,
  args: () => unknown,
): Allowed | Denial {
  if (!tool) return deny("tool_unlisted");
  const scope = findListedScope(policy, who, upstream, tool);
  if (!scope.allow) return scope;

  const allowed: Allowed = { allow: true, limits: [], approval: false };
  let judge: ReturnType<CompiledPolicy["judgeConditions"]> | undefined;
  for (const { pattern, source, limit } of scope.rules) {
    if (source.when !== undefined) {
      judge ??= policy.judgeConditions(conditionVariables(who, tool, args()));
      const result = judge(source.when);
      if (result === false) return deny("rule_failed", pattern);
      if (result !== true) return deny("rule_error", pattern, result.code);
    }
    if (limit) allowed.limits.push(limit);
    if (source.approval) allowed.approval = true;
  }
  return allowed;
}

export function conditionVariables(who: Principal, tool: ToolFacts, args: unknown): ConditionVariables {
  return {
    args: args ?? {},
    user: { subject: who.subject, issuer: who.issuer ?? "", claims: who.claims },
    actor: who.actor,
    app: who.app ?? "",
    tool: { name: tool.name, annotations: tool.annotations },
  };
}

export function decideResource(policy: CompiledPolicy, who: Principal, upstream: string, uri: string): Decision {
  const scope = findScope(policy, who, upstream);
  if (!scope.allow) return scope;
  const escapes = mayEscapePrefix(uri);
  const covers = (list: PatternIndex<string>) => (escapes ? list.lists(uri) : list.matches(uri));

  if (!covers(scope.upstream.resources)) return deny(escapes ? "resource_uri_unsafe" : "resource_not_allowed");
  if (!scope.app || covers(scope.app.resources) || findApp(policy, upstream, uri) === who.app) return ALLOW;
  return deny("resource_not_in_app");
}

export function decidePrompt(policy: CompiledPolicy, who: Principal, upstream: string, name: string): Decision {
  const scope = findScope(policy, who, upstream);
  if (!scope.allow) return scope;
  if (!scope.upstream.prompts.matches(name)) return deny("prompt_not_allowed");
  return scope.app && !scope.app.requests.matches("prompts/get") ? deny("prompt_not_in_app") : ALLOW;
}

/** The entry under `apps` whose `ui` pattern is the longest to match. */
export function findApp(policy: CompiledPolicy, upstream: string, resourceUri: string): string | undefined {
  const apps = policy.upstreams.get(upstream)?.apps;
  if (mayEscapePrefix(resourceUri) && !apps?.lists(resourceUri)) return undefined;
  return apps?.matching(resourceUri).at(-1);
}

function findScope(policy: CompiledPolicy, who: Principal, name: string): Scope | Denial {
  const upstream = policy.upstreams.get(name);
  if (!upstream) return deny("upstream_not_allowed");
  if (who.upstreams && !who.upstreams.includes(name)) return deny("upstream_not_in_token");
  if (who.actor !== "app") return { allow: true, upstream, app: undefined };
  const app = who.app === undefined ? undefined : policy.apps.get(who.app);
  return app?.source.upstream === name ? { allow: true, upstream, app } : deny("upstream_not_in_app");
}

function findToolScope(policy: CompiledPolicy, who: Principal, upstream: string, name: string): ToolScope | Denial {
  const scope = findScope(policy, who, upstream);
  if (!scope.allow) return scope;
  const rules = scope.upstream.tools.matching(name);
  if (rules.length === 0) return deny("tool_not_allowed");
  const denying = rules.find((rule) => rule.source.deny);
  if (denying) return deny("tool_denied", denying.pattern);
  if (scope.app && !scope.app.tools.matches(name)) return deny("tool_not_in_app");
  return { allow: true, upstream: scope.upstream, app: scope.app, rules };
}

function findListedScope(
  policy: CompiledPolicy,
  who: Principal,
  upstream: string,
  tool: ToolFacts,
): ToolScope | Denial {
  const scope = findToolScope(policy, who, upstream, tool.name);
  if (!scope.allow) return scope;
  // Visibility comes first, so that a pin's refusal never gives a hidden tool away.
  if (tool.visibility === undefined) {
    if (scope.app && scope.upstream.source.requireVisibility) return deny("visibility_undeclared");
  } else if (!tool.visibility.some((kind) => kind === who.actor || who.actor === "host")) {
    return deny("tool_not_visible");
  }
  const broken = scope.rules.find(({ source }) => source.pin !== undefined && source.pin !== tool.pin);
  return broken ? deny("pin_mismatch", broken.pattern, tool.pin) : scope;
}
