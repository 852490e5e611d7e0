import type { Path } from "./faults.ts";
import { indexPatterns } from "./pattern-index.ts";
import { parseRate } from "./rate.ts";
import type { AppPolicy, Policy, ToolRule, UpstreamPolicy } from "./schema.ts";

/** For a list, one element that came or went; `path` is the list's. */
export interface PolicyChange {
  path: Path;
  /** Missing for what was added. */
  before?: unknown;
  /** Missing for what was removed. */
  after?: unknown;
  /** False only where the change cannot allow anything new. */
  widens: boolean;
}

type Differ<Value> = (before: Value, after: Value, path: Path) => PolicyChange[];

/** What `after` changes, apart from its version. The order of lists and keys has no meaning, so it is ignored. */
export function diffPolicies(before: Policy, after: Policy): PolicyChange[] {
  const ignored = () => [];
  return fields<Policy>({
    $schema: ignored,
    version: ignored,
    tenant: value(),
    exp: value((was = Infinity, now = Infinity) => now > was),
    hostOrigins: list(),
    issuers: (was, now, path) => entries({ changed: value<object>() })(byIssuer(was), byIssuer(now), path),
    upstreams: entries({ changed: upstream }),
    apps: apps(after),
    audit: fields({ retentionDays: value(() => false) }),
  })(before, after, []);
}

function byIssuer(issuers: Policy["issuers"]): Record<string, object> {
  return Object.fromEntries(issuers.map((entry) => [entry.issuer, entry]));
}

/** `flatMap`, which takes several times as long over thousands of rules. */
function gather<Item>(items: Item[], changesOf: (item: Item) => PolicyChange[]): PolicyChange[] {
  const changes: PolicyChange[] = [];
  for (const item of items) for (const change of changesOf(item)) changes.push(change);
  return changes;
}

/** Needs a differ for every field, so that a new field of the schema cannot be left out of diffs. */
function fields<Value extends object>(differs: { [Key in keyof Required<Value>]: Differ<Value[Key]> }): Differ<Value> {
  const keys = Object.keys(differs) as (keyof Value & string)[];
  return (before, after, path) =>
    gather(keys, (key) => (before[key] === after[key] ? [] : differs[key](before[key], after[key], [...path, key])));
}

function value<Value>(widens: (before: Value, after: Value) => boolean = () => true): Differ<Value> {
  return (before, after, path) =>
    JSON.stringify(before) === JSON.stringify(after) ? [] : [{ path, before, after, widens: widens(before, after) }];
}

/** Says, for each element that is added or removed, whether that widens. */
interface Widening<Value> {
  added?(element: Value, name: string): boolean;
  removed?(element: Value, name: string): boolean;
}

function entries<Value>({
  changed,
  added,
  removed,
}: Widening<Value> & { changed: Differ<Value> }): Differ<Record<string, Value>> {
  return (before, after, parent) => {
    const newNames = Object.keys(after).filter((name) => !Object.hasOwn(before, name));
    return gather([...Object.keys(before), ...newNames], (name) => {
      const path = [...parent, name];
      const was = Object.hasOwn(before, name) ? before[name] : undefined;
      const now = Object.hasOwn(after, name) ? after[name] : undefined;
      if (was === undefined) return [{ path, after: now, widens: added?.(now as Value, name) ?? true }];
      if (now === undefined) return [{ path, before: was, widens: removed?.(was, name) ?? false }];
      return changed(was, now, path);
    });
  };
}

function list(widening?: (before: string[], after: string[]) => Widening<string>): Differ<string[]> {
  const asRecord = (elements: string[]) => Object.fromEntries(elements.map((element) => [element, element]));
  return (before, after, path) =>
    entries({ ...widening?.(before, after), changed: () => [] })(asRecord(before), asRecord(after), path).map(
      (change) => ({ ...change, path }),
    );
}

const patterns = list((before) => {
  const listed = indexPatterns(before);
  return { added: (pattern) => listed.covering(pattern).length === 0 };
});

const restriction = value<boolean>((_before, after) => !after);
const permission = value<boolean>((_before, after) => after);
const widensUnlessNew = value<string | undefined>((before) => before !== undefined);

const rule = fields<ToolRule>({
  deny: restriction,
  approval: restriction,
  when: widensUnlessNew,
  pin: widensUnlessNew,
  limit: value((before, after) => {
    if (before === undefined || after === undefined) return after === undefined;
    const [was, now] = [parseRate(before), parseRate(after)];
    return now.count > was.count || now.periodMs < was.periodMs;
  }),
});

/** A rule both lists tools and restricts them, so adding one can widen, and so can removing one. */
const rules: Differ<UpstreamPolicy["tools"]> = (before, after, path) => {
  const [was, now] = [indexPatterns(Object.keys(before)), indexPatterns(Object.keys(after))];
  let reached: Set<string> | undefined;
  const isStillReached = (pattern: string): boolean => {
    reached ??= new Set(Object.keys(after).flatMap((narrower) => was.covering(narrower)));
    return reached.has(pattern);
  };
  return entries<ToolRule>({
    changed: rule,
    added: ({ deny }, pattern) => !deny && was.covering(pattern).length === 0,
    removed: (source, pattern) =>
      Object.values(source).some(Boolean) && (isStillReached(pattern) || now.covering(pattern).length > 0),
  })(before, after, path);
};

const upstream = fields<UpstreamPolicy>({
  url: value(),
  transport: value(() => false),
  auth: value(),
  timeoutSeconds: value(() => false),
  idleSeconds: value(() => false),
  tools: rules,
  resources: patterns,
  prompts: patterns,
  methods: patterns,
  requireVisibility: restriction,
});

function apps(after: Policy): Differ<Policy["apps"]> {
  const governed = indexPatterns(
    Object.values(after.apps).flatMap((app) => app.ui.map((ui) => `${app.upstream} ${ui}`)),
  );
  // The resources of a pattern that goes pass to the next longest, whose entry may allow more.
  const passesOn = (app: AppPolicy, pattern: string) => governed.covering(`${app.upstream} ${pattern}`).length > 0;
  return entries<AppPolicy>({
    removed: (app) => app.ui.some((pattern) => passesOn(app, pattern)),
    changed: (was, now, path) =>
      fields<AppPolicy>({
        upstream: value(),
        // An entry that loses its last pattern becomes one for inline HTML.
        ui: list(() => ({ removed: (pattern) => now.ui.length === 0 || passesOn(was, pattern) })),
        tools: patterns,
        resources: patterns,
        functions: patterns,
        requests: patterns,
        csp: fields({ connectDomains: list(), resourceDomains: list(), frameDomains: list(), baseUriDomains: list() }),
        cspFromPolicy: permission,
        permissions: list(),
        grants: list(),
        pins: list((before, after) => ({ added: () => before.length > 0, removed: () => after.length === 0 })),
        sharedOrigin: permission,
      })(was, now, path),
  });
}
