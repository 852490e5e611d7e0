import type { CompiledPolicy, CompiledRule } from "./compile.ts";
import {
  conditionVariables,
  type Decision,
  type Denial,
  decidePrompt,
  decideResource,
  decideToolCall,
  decideToolName,
  decideUpstream,
  type Principal,
} from "./decide.ts";
import type { Path } from "./faults.ts";
import type { PatternIndex } from "./pattern-index.ts";
import { advice, type WireReason, wireReason } from "./reasons.ts";
import type { ToolRule } from "./schema.ts";
import { type ToolDefinition, type ToolFacts, toolFacts } from "./tool-facts.ts";

/** A request to explain: to one `tool`, `resource` or `prompt`, or with none of them to the upstream as such. */
export interface ExplainedCall extends Partial<Principal> {
  subject: string;
  upstream: string;
  tool?: string;
  arguments?: unknown;
  /** Runs where the relay would read the arguments, and may throw as it would. */
  checkArguments?: () => void;
  /** The tool as its upstream lists it. */
  definition?: Omit<ToolDefinition, "name"> & Record<string, unknown>;
  resource?: string;
  prompt?: string;
}

/** A line of the policy that matches the request. */
export interface MatchedRule extends Partial<ToolRule> {
  path: Path;
  pattern: string;
  /** What `when` gave, if the request got that far: a boolean, or the error's message. */
  result?: boolean | string;
}

export interface Explanation {
  decision: "allow" | "deny";
  /** As in the trail. */
  reason: string;
  policyVersion: number;
  /** What the caller would be told. */
  refusal?: WireReason;
  advice?: string;
  rules: MatchedRule[];
  /** Where the tool's definition came from. An assumed one has no visibility, no annotations and no pin that fits. */
  definition?: "given" | "upstream" | "assumed";
}

/** Gives undefined for a tool that the upstream does not list, and a denial if it cannot be asked. */
export type ToolLookUp = (name: string) => Promise<ToolFacts | Denial | undefined>;

type Judged = { decision: Decision } & Pick<Explanation, "rules" | "definition">;

/** What the relay would decide for a new call, by the functions that it uses. Nothing is counted or spent. */
export async function explain(policy: CompiledPolicy, call: ExplainedCall, lookUp?: ToolLookUp): Promise<Explanation> {
  const who = principalOf(call);
  const { decision, ...grounds } =
    call.tool === undefined ? judgeName(policy, who, call) : await judgeTool(policy, who, call, call.tool, lookUp);
  if (decision.allow) return { decision: "allow", reason: "allowed", policyVersion: policy.version, ...grounds };
  return {
    decision: "deny",
    reason: decision.reason,
    policyVersion: policy.version,
    refusal: wireReason(decision.reason),
    advice: advice({ ...call, ...who, ...decision }),
    ...grounds,
  };
}

export function principalOf({ subject, issuer, claims = {}, actor, app, upstreams }: ExplainedCall): Principal {
  return { subject, issuer, claims, actor: actor ?? (app === undefined ? "model" : "app"), app, upstreams };
}

function judgeName(policy: CompiledPolicy, who: Principal, { upstream, resource, prompt }: ExplainedCall): Judged {
  const compiled = policy.upstreams.get(upstream);
  if (resource !== undefined) {
    const rules = [
      ...matched(["upstreams", upstream, "resources"], compiled?.resources, resource),
      ...matchedInApp(policy, who, "resources", resource),
    ];
    return { decision: decideResource(policy, who, upstream, resource), rules };
  }
  if (prompt !== undefined) {
    const rules = matched(["upstreams", upstream, "prompts"], compiled?.prompts, prompt);
    return { decision: decidePrompt(policy, who, upstream, prompt), rules };
  }
  return { decision: decideUpstream(policy, who, upstream), rules: [] };
}

async function judgeTool(
  policy: CompiledPolicy,
  who: Principal,
  call: ExplainedCall,
  name: string,
  lookUp: ToolLookUp | undefined,
): Promise<Judged> {
  const { upstream } = call;
  const toolRules = policy.upstreams.get(upstream)?.tools.matching(name) ?? [];
  const describe = (judge?: ReturnType<CompiledPolicy["judgeConditions"]>): MatchedRule[] => [
    ...toolRules.map((rule) => describeRule(upstream, rule, judge)),
    ...matchedInApp(policy, who, "tools", name),
  ];
  const byName = decideToolName(policy, who, upstream, name);
  if (!byName.allow) return { decision: byName, rules: describe() };

  const definition = call.definition ? "given" : lookUp ? "upstream" : "assumed";
  const tool = await (lookUp && !call.definition
    ? lookUp(name)
    : toolFacts(policy, upstream, { ...call.definition, name }));
  if (tool && "allow" in tool) return { decision: tool, rules: describe() };

  const verdict = decideToolCall(policy, who, upstream, tool, () => {
    call.checkArguments?.();
    return call.arguments;
  });
  const rules = describe(tool && policy.judgeConditions(conditionVariables(who, tool, call.arguments)));
  if (!verdict.allow || !verdict.approval) return { decision: verdict, rules, definition };
  call.checkArguments?.();
  const rule = toolRules.find(({ source }) => source.approval)?.pattern;
  return { decision: { allow: false, reason: "approval_required", rule }, rules, definition };
}

function describeRule(
  upstream: string,
  { pattern, source }: CompiledRule,
  judge: ReturnType<CompiledPolicy["judgeConditions"]> | undefined,
): MatchedRule {
  const result = source.when === undefined ? undefined : judge?.(source.when);
  const path = ["upstreams", upstream, "tools", pattern];
  return { path, pattern, ...source, result: typeof result === "object" ? result.message : result };
}

function matched(path: Path, list: PatternIndex<string> | undefined, name: string): MatchedRule[] {
  return list?.matching(name).map((pattern) => ({ path, pattern })) ?? [];
}

function matchedInApp(
  policy: CompiledPolicy,
  { actor, app = "" }: Principal,
  list: "tools" | "resources",
  name: string,
): MatchedRule[] {
  return actor === "app" ? matched(["apps", app, list], policy.apps.get(app)?.[list], name) : [];
}
