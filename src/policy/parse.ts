import { conditionChecker } from "./cel/condition.ts";
import type { Deployment } from "./deployment.ts";
import { type Fault, type Path, parseShape, suggestion } from "./faults.ts";
import { MAX_POLICY_BYTES, type Policy, policySchema } from "./schema.ts";
import { cspSourceFault, hostOriginFault } from "./source-faults.ts";
import { urlFault } from "./url-guard.ts";

export type ParsedPolicy = { ok: true; policy: Policy } | { ok: false; faults: Fault[] };

const MAX_DEPTH = 16;
const MAX_VALUES = 50_000;
const MAX_FAULTS = 1000;

/**
 * Validates a policy and fills in its defaults. The checks beyond its shape read the raw input,
 * so that a fault in one place never hides a fault in another.
 * Without a deployment, what depends on one (private addresses, the gateway's own hostnames) is not checked.
 */
export function parsePolicy(input: unknown, deployment?: Deployment): ParsedPolicy {
  const excess = sizeFault(input);
  if (excess) return { ok: false, faults: [{ path: [], message: excess }] };

  const { value, faults: shapeFaults } = parseShape(policySchema, input);
  const found = [
    ...prototypeKeyFaults(input, []),
    ...shapeFaults,
    ...textFaults(input, deployment),
    ...appFaults(input),
  ];
  if (value && found.length === 0) return { ok: true, policy: value };
  return { ok: false, faults: firstPerPath(found) };
}

function firstPerPath(faults: Fault[]): Fault[] {
  const byPath = new Map<string, Fault>();
  for (const fault of faults) {
    const key = JSON.stringify(fault.path);
    if (!byPath.has(key)) byPath.set(key, fault);
    if (byPath.size === MAX_FAULTS)
      return [...byPath.values(), { path: [], message: `Only the first ${MAX_FAULTS} faults are listed` }];
  }
  return [...byPath.values()];
}

function sizeFault(input: unknown): string | undefined {
  if (nestsDeeperThan(MAX_DEPTH, input)) return `A policy nests at most ${MAX_DEPTH} levels deep`;
  if (countValues(input) > MAX_VALUES) return `A policy holds at most ${MAX_VALUES} values`;
  const bytes = new TextEncoder().encode(JSON.stringify(input)).length;
  return bytes > MAX_POLICY_BYTES ? `A policy has at most ${MAX_POLICY_BYTES / 1024} KiB` : undefined;
}

function nestsDeeperThan(depth: number, value: unknown): boolean {
  return depth < 0 || children(value).some(([, child]) => nestsDeeperThan(depth - 1, child));
}

function countValues(value: unknown): number {
  return children(value).reduce((count, [, child]) => count + countValues(child), 1);
}

/** zod skips this key in silence, which would turn a rule that denies into no rule at all. */
function* prototypeKeyFaults(value: unknown, path: Path): Generator<Fault> {
  for (const [key, child] of children(value)) {
    if (key === "__proto__") yield { path: [...path, key], message: '"__proto__" cannot be used as a name' };
    else yield* prototypeKeyFaults(child, [...path, key]);
  }
}

function* textFaults(input: unknown, deployment: Deployment | undefined): Generator<Fault> {
  const checkUrl = (text: string) => urlFault(text, deployment);
  const checks: Record<string, (text: string) => string | undefined> = {
    "hostOrigins.*": (text) => hostOriginFault(text, deployment),
    "issuers.*.jwksUrl": checkUrl,
    "upstreams.*.url": checkUrl,
    "upstreams.*.auth.tokenUrl": checkUrl,
    "upstreams.*.auth.issuer": checkUrl,
    "upstreams.*.tools.*.when": conditionChecker(),
    "apps.*.csp.*.*": (text) => cspSourceFault(text, deployment),
  };
  for (const [selector, check] of Object.entries(checks)) {
    for (const [path, value] of select(input, selector.split("."))) {
      const message = typeof value === "string" ? check(value) : undefined;
      if (message) yield { path, message };
    }
  }
}

function* appFaults(input: unknown): Generator<Fault> {
  const upstreams = new Set(Array.from(select(input, ["upstreams", "*"]), ([path]) => String(path[1])));
  const candidates = [...upstreams].slice(0, 100);
  const governors = new Map<string, Path>();

  for (const [appPath, app] of select(input, ["apps", "*"])) {
    const [[, upstream] = []] = select(app, ["upstream"]);
    const ui = [...select(app, ["ui", "*"], appPath)];
    const path = [...appPath, "upstream"];
    if (typeof upstream === "string" && !upstreams.has(upstream)) {
      yield { path, message: `There is no upstream "${upstream}".${suggestion(upstream, candidates)}` };
    }
    if (upstream === undefined && ui.length > 0) {
      yield { path, message: 'An entry with "ui" must name the upstream that serves those resources' };
    }
    for (const [patternPath, pattern] of ui) {
      const key = JSON.stringify([upstream, pattern]);
      const governor = governors.get(key) ?? appPath;
      governors.set(key, governor);
      if (governor !== appPath)
        yield { path: patternPath, message: `The app "${governor[1]}" already governs this pattern` };
    }
  }
}

/** The values that a path leads to, where "*" stands for every key or index. */
function* select(value: unknown, steps: string[], path: Path = []): Generator<[Path, unknown]> {
  const [step, ...rest] = steps;
  if (step === undefined) return yield [path, value];
  for (const [key, child] of children(value)) {
    if (step === "*" || step === key) yield* select(child, rest, [...path, key]);
  }
}

function children(value: unknown): [string | number, unknown][] {
  if (Array.isArray(value)) return [...value.entries()];
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}
