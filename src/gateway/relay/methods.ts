// The methods that the relay knows, and what the policy says of the names in each.
import type { CompiledPolicy } from "../../policy/compile.ts";
import {
  type Decision,
  decideMethod,
  decidePrompt,
  decideResource,
  decideToolName,
  decideUpstream,
  type Principal,
} from "../../policy/decide.ts";
import { invalidRequest } from "./errors.ts";
import { foldCase, type Json } from "./json.ts";
import { CODE, type Era } from "./protocol.ts";
import type { Message } from "./request/message.ts";

/** What a message names, for the policy and the trail. */
export interface Named {
  tool?: string;
  resource?: string;
  template?: string;
  prompt?: string;
}

interface Method {
  /** Absent for a method of both eras. */
  era?: Era;
  /** It needs a direct link. */
  direct?: true;
  names?: (params: Json | undefined) => Named[];
}

function text(value: Json | undefined, what: string): string {
  const string = value?.string;
  if (string === undefined) throw invalidRequest(`params.${what} must be a string.`, CODE.invalidParams);
  return string;
}

const resource = (params: Json | undefined): Named[] => [{ resource: text(params?.get("uri"), "uri") }];

function completed(params: Json | undefined): Named[] {
  const ref = params?.get("ref");
  const type = ref?.get("type")?.string;
  if (type === "ref/prompt") return [{ prompt: text(ref?.get("name"), "ref.name") }];
  if (type === "ref/resource") return [{ template: text(ref?.get("uri"), "ref.uri") }];
  throw invalidRequest('params.ref.type must be "ref/prompt" or "ref/resource".', CODE.invalidParams);
}

function subscribed(params: Json | undefined): Named[] {
  const path = "notifications.resourceSubscriptions";
  const uris = params?.get("notifications")?.optional("resourceSubscriptions");
  if (uris && !uris.isArray) throw invalidRequest(`params.${path} must be an array.`, CODE.invalidParams);
  return uris?.items.map((uri) => ({ resource: text(uri, `${path}[]`) })) ?? [];
}

const METHODS = new Map<string, Method>([
  ["initialize", { era: "legacy" }],
  ["ping", { era: "legacy" }],
  ["server/discover", { era: "modern" }],
  ["tools/list", {}],
  ["tools/call", { names: (params) => [{ tool: text(params?.get("name"), "name") }] }],
  ["resources/list", {}],
  ["resources/templates/list", {}],
  ["resources/read", { names: resource }],
  ["resources/subscribe", { era: "legacy", direct: true, names: resource }],
  ["resources/unsubscribe", { era: "legacy", direct: true, names: resource }],
  ["subscriptions/listen", { era: "modern", direct: true, names: subscribed }],
  ["prompts/list", {}],
  ["prompts/get", { names: (params) => [{ prompt: text(params?.get("name"), "name") }] }],
  ["completion/complete", { names: completed }],
  ["logging/setLevel", { era: "legacy", direct: true }],
  ["tasks/get", { direct: true }],
  ["tasks/cancel", { direct: true }],
  ["tasks/update", { era: "modern", direct: true }],
  ["tasks/result", { era: "legacy", direct: true }],
  ["tasks/list", { era: "legacy", direct: true }],
  ["notifications/initialized", {}],
  ["notifications/cancelled", {}],
  ["notifications/progress", {}],
  ["notifications/roots/list_changed", {}],
  ["notifications/tasks/status", {}],
]);

const FOLDED_METHODS = new Set(Array.from(METHODS.keys(), foldCase));

export function needsDirectLink(method: string): boolean {
  return METHODS.get(method)?.direct === true;
}

export interface Verdict {
  decision: Decision;
  /** The name that was refused, or else the first. */
  named: Named | undefined;
}

/** All that can be decided without asking the upstream anything. */
export function judgeMessage(
  policy: CompiledPolicy,
  who: Principal,
  upstream: string,
  era: Era,
  { id, method, params }: Message,
): Verdict {
  const decision = decideUpstream(policy, who, upstream);
  if (method === undefined) return { decision, named: undefined };
  const known = METHODS.get(method);
  if (!known || (known.era ?? era) !== era) {
    // `methods` cannot open a way around a known method's checks, in the other era or by another spelling.
    const isVariant = decision.allow && FOLDED_METHODS.has(foldCase(method.trim()));
    const custom = isVariant ? METHOD_NOT_ALLOWED : decideMethod(policy, who, upstream, method);
    return { decision: custom, named: undefined };
  }
  if (method.startsWith("notifications/") !== (id === undefined)) {
    throw invalidRequest(`${method} ${id === undefined ? "needs an" : "takes no"} id.`);
  }
  const names = known.names?.(params) ?? [];
  for (const named of names) {
    const verdict = decideNamed(policy, who, upstream, named);
    if (!verdict.allow) return { decision: verdict, named };
  }
  return { decision, named: names[0] };
}

const METHOD_NOT_ALLOWED: Decision = { allow: false, reason: "method_not_allowed" };

export function decideNamed(policy: CompiledPolicy, who: Principal, upstream: string, named: Named): Decision {
  if (named.tool !== undefined) return decideToolName(policy, who, upstream, named.tool);
  if (named.prompt !== undefined) return decidePrompt(policy, who, upstream, named.prompt);
  // A template is shown if a pattern matches it as written, variables and all. Each read is still judged by its URI.
  if (named.template !== undefined) return decideResource(policy, who, upstream, named.template);
  if (named.resource !== undefined) return decideResource(policy, who, upstream, named.resource);
  return METHOD_NOT_ALLOWED;
}
