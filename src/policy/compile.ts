import type { judgeConditions } from "./cel/condition.ts";
import { indexPatterns, PatternIndex } from "./pattern-index.ts";
import { parseRate, type Rate } from "./rate.ts";
import type { AppPolicy, Policy, ToolRule, UpstreamPolicy } from "./schema.ts";

/** A rule's `limit`. Calls are counted per user, upstream and rule. */
export interface Limit extends Rate {
  rule: string;
}

export interface CompiledRule {
  pattern: string;
  source: ToolRule;
  limit: Limit | undefined;
}

export interface CompiledUpstream {
  source: UpstreamPolicy;
  tools: PatternIndex<CompiledRule>;
  resources: PatternIndex<string>;
  prompts: PatternIndex<string>;
  methods: PatternIndex<string>;
  /** App names by `ui` pattern. */
  apps: PatternIndex<string>;
}

export interface CompiledApp {
  source: AppPolicy;
  tools: PatternIndex<string>;
  resources: PatternIndex<string>;
  requests: PatternIndex<string>;
}

export interface CompiledPolicy {
  source: Policy;
  version: number;
  upstreams: Map<string, CompiledUpstream>;
  apps: Map<string, CompiledApp>;
  /** Loaded here, so that deciding stays synchronous while CEL stays out of the Worker's start-up. */
  judgeConditions: typeof judgeConditions;
}

/** Indexes a parsed policy for the functions in decide.ts. */
export async function compilePolicy(source: Policy): Promise<CompiledPolicy> {
  const { judgeConditions } = await import("./cel/condition.ts");
  const apps = Object.entries(source.apps);
  const appsByUpstream = new Map(Object.keys(source.upstreams).map((name) => [name, [] as [string, AppPolicy][]]));
  for (const entry of apps) appsByUpstream.get(entry[1].upstream ?? "")?.push(entry);
  return {
    source,
    version: source.version,
    upstreams: new Map(
      Object.entries(source.upstreams).map(([name, upstream]) => [
        name,
        compileUpstream(upstream, appsByUpstream.get(name) ?? []),
      ]),
    ),
    apps: new Map(apps.map(([name, app]) => [name, compileApp(app)])),
    judgeConditions,
  };
}

function compileUpstream(source: UpstreamPolicy, apps: [string, AppPolicy][]): CompiledUpstream {
  return {
    source,
    tools: indexRules(source.tools),
    resources: indexPatterns(source.resources),
    prompts: indexPatterns(source.prompts),
    methods: indexPatterns(source.methods),
    apps: new PatternIndex(apps.flatMap(([name, app]) => app.ui.map((pattern) => [pattern, name] as const))),
  };
}

function indexRules(tools: UpstreamPolicy["tools"]): PatternIndex<CompiledRule> {
  return new PatternIndex(
    Object.keys(tools).map((pattern) => {
      const source = tools[pattern] as ToolRule;
      const limit = source.limit === undefined ? undefined : { rule: pattern, ...parseRate(source.limit) };
      return [pattern, { pattern, source, limit }];
    }),
  );
}

function compileApp(source: AppPolicy): CompiledApp {
  return {
    source,
    tools: indexPatterns(source.tools),
    resources: indexPatterns(source.resources),
    requests: indexPatterns(source.requests),
  };
}
