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
  const surveyed = survey(input);
  const excess = sizeFault(input, surveyed);
  if (excess) return { ok: false, faults: [{ path: [], message: excess }] };

  const { value, faults: shapeFaults } = parseShape(policySchema, input);
  const found = [
    // zod skips this key in silence, which would turn a rule that denies into no rule at all.
    ...surveyed.prototypeKeys.map((path) => ({ path, message: '"__proto__" cannot be used as a name' })),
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

/** What one walk over the whole input finds. */
interface Survey {
  values: number;
  isTooDeep: boolean;
  /** Where the key is "__proto__". */
  prototypeKeys: Path[];
}

function survey(input: unknown): Survey {
  const found: Survey = { values: 0, isTooDeep: false, prototypeKeys: [] };
  const path: Path = [];
  function visit(value: unknown): void {
    found.values++;
    found.isTooDeep ||= path.length > MAX_DEPTH;
    for (const key of keysOf(value)) {
      if (found.isTooDeep) return;
      const isFirstOnPath = key === "__proto__" && !path.includes(key);
      path.push(key);
      if (isFirstOnPath) found.prototypeKeys.push([...path]);
      visit(childOf(value, key));
      path.pop();
    }
  }
  visit(input);
  return found;
}

function sizeFault(input: unknown, { values, isTooDeep }: Survey): string | undefined {
  if (isTooDeep) return `A policy nests at most ${MAX_DEPTH} levels deep`;
  if (values > MAX_VALUES) return `A policy holds at most ${MAX_VALUES} values`;
  const bytes = new TextEncoder().encode(JSON.stringify(input)).length;
  return bytes > MAX_POLICY_BYTES ? `A policy has at most ${MAX_POLICY_BYTES / 1024} KiB` : undefined;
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
    const ui = select(app, ["ui", "*"], appPath);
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
function select(root: unknown, steps: string[], rootPath: Path = []): [Path, unknown][] {
  const found: [Path, unknown][] = [];
  const path = [...rootPath];
  function visit(value: unknown, depth: number): void {
    const step = steps[depth];
    if (step === undefined) return void found.push([[...path], value]);
    for (const key of keysOf(value)) {
      if (step !== "*" && step !== key) continue;
      path.push(key);
      visit(childOf(value, key), depth + 1);
      path.pop();
    }
  }
  visit(root, 0);
  return found;
}

function keysOf(value: unknown): Iterable<string | number> {
  if (typeof value !== "object" || value === null) return [];
  return Array.isArray(value) ? value.keys() : Object.keys(value);
}

function childOf(value: unknown, key: string | number): unknown {
  return (value as Record<string | number, unknown>)[key];
}
