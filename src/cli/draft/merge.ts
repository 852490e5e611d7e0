import { appOf } from "../../host/tool-app.ts";
import { CSP_LISTS, MAX_CSP_SOURCES } from "../../policy/csp.ts";
import { normalizeOrigin } from "../../policy/origins.ts";
import { indexPatterns, PatternIndex } from "../../policy/pattern-index.ts";
import { toolPin } from "../../policy/pins.ts";
import { MAX_POLICY_BYTES, PERMISSIONS, type PolicyInput } from "../../policy/schema.ts";
import { cspSourceFault } from "../../policy/source-faults.ts";
import { readAnnotations, readVisibility, type ToolDefinition } from "../../policy/tool-facts.ts";
import { Failure } from "../failure.ts";
import type { Offer, OfferedApp } from "./offer.ts";

type Upstream = NonNullable<PolicyInput["upstreams"]>[string];
type App = NonNullable<PolicyInput["apps"]>[string];

export interface MergeOptions {
  pins: boolean;
  /** Accept changed definitions and HTML as reviewed. */
  repin?: boolean;
}

export interface Merged {
  tools: { name: string; approval: boolean }[];
  apps: string[];
  /** Tools and apps that no longer match their pins. */
  changed: string[];
  notes: string[];
}

/** A server names its own tools, and "*" as a name would turn into a pattern that allows all it ever adds. */
const isExactName = (name: string): boolean => /^[^*\ufffd]{1,1024}$/.test(name) && name !== "__proto__";

/**
 * Adds to `policy`, in place, what its upstream `name` offers and no rule covers yet.
 * What a person has decided stays as it is: only `repin` changes an existing rule.
 */
export async function mergeOffer(
  policy: PolicyInput,
  name: string,
  offer: Offer,
  options: MergeOptions,
): Promise<Merged> {
  const upstream = policy.upstreams?.[name] as Upstream;
  const unread = offer.unread.map(({ uri, error }) => `The app ${uri} was left out: ${error.message}`);
  const merged: Merged = { tools: [], apps: [], changed: [], notes: [...unread, ...offer.notes] };
  const allowed = await mergeTools(upstream, offer.tools, options, merged);
  mergeApps(policy, name, offer.apps, allowed, options, merged);
  return merged;
}

/** Returns the tools that the policy now allows. */
async function mergeTools(
  upstream: Upstream,
  tools: ToolDefinition[],
  { pins, repin }: MergeOptions,
  merged: Merged,
): Promise<ToolDefinition[]> {
  const rules = new Map(Object.entries(upstream.tools ?? {}));
  const existing = new PatternIndex(rules);
  const hashes = await Promise.all(tools.map((tool) => toolPin(tool).catch(() => undefined)));
  const seen = new Set<string>();

  const allowed = tools.filter((tool, index) => {
    const { name } = tool;
    const pin = hashes[index];
    if (seen.has(name) || !isExactName(name) || !pin) {
      merged.notes.push(`The tool ${JSON.stringify(name.slice(0, 100))} was left out: it is repeated or malformed.`);
      return false;
    }
    seen.add(name);
    const matching = existing.matching(name);
    if (matching.length === 0) {
      const approval = !readAnnotations(tool).readOnlyHint;
      rules.set(name, { ...(approval && { approval }), ...(pins && { pin }) });
      merged.tools.push({ name, approval });
    }
    const rule = rules.get(name);
    if (rule?.pin && rule.pin !== pin) {
      merged.changed.push(name);
      if (repin) rule.pin = pin;
    }
    return !matching.some(({ deny }) => deny);
  });
  if (rules.size > 0) upstream.tools = Object.fromEntries(rules);
  return allowed;
}

function mergeApps(
  policy: PolicyInput,
  name: string,
  offered: OfferedApp[],
  tools: ToolDefinition[],
  options: MergeOptions,
  merged: Merged,
): void {
  const upstream = policy.upstreams?.[name] as Upstream;
  const apps = new Map(Object.entries(policy.apps ?? {}));
  const governors = new PatternIndex(
    [...apps.values()].flatMap((app) => (app.upstream === name ? (app.ui ?? []).map((ui) => [ui, app] as const) : [])),
  );
  const readable = indexPatterns(upstream.resources ?? []);
  const resources = [...(upstream.resources ?? [])];
  const toolsByApp = appTools(tools);
  const shared = toolsByApp.get(undefined) ?? [];
  const currentPins = new Map<App, Set<string>>();
  let toolBytes = 0;

  for (const app of offered) {
    const governor = governors.matching(app.uri).at(-1);
    if (governor) {
      currentPins.set(governor, (currentPins.get(governor) ?? new Set<string>()).add(app.pin));
      if (governor.pins?.length && !governor.pins.includes(app.pin)) merged.changed.push(app.uri);
    } else if (!isExactName(app.uri)) {
      merged.notes.push(`The app ${JSON.stringify(app.uri.slice(0, 100))} was left out: its URI is malformed.`);
    } else {
      const callable = [...(toolsByApp.get(app.uri) ?? []), ...shared];
      toolBytes += JSON.stringify(callable).length;
      if (toolBytes > MAX_POLICY_BYTES) {
        throw new Failure(
          "rejected",
          `These apps' tool lists pass the policy's limit of ${MAX_POLICY_BYTES / 1024} KiB.`,
        );
      }
      const appName = unusedName(apps, offered.length === 1 ? name : `${name}-${distinctivePart(app.uri)}`);
      apps.set(appName, {
        upstream: name,
        ui: [app.uri],
        tools: callable,
        ...declaredAccess(app, merged.notes),
        ...(options.pins && { pins: [app.pin] }),
      });
      if (!readable.matches(app.uri)) resources.push(app.uri);
      merged.apps.push(appName);
    }
  }
  for (const [app, pins] of options.repin ? currentPins : []) {
    if (app.pins?.length && [...pins].some((pin) => !app.pins?.includes(pin))) app.pins = [...pins];
  }
  if (merged.apps.length === 0) return;
  upstream.resources = resources;
  policy.apps = Object.fromEntries(apps);
}

/** The names of the tools that apps may see, by the app they belong to; under `undefined`, those of no app. */
function appTools(tools: ToolDefinition[]): Map<string | undefined, string[]> {
  const byApp = new Map<string | undefined, string[]>();
  for (const tool of tools.filter((tool) => readVisibility(tool)?.includes("app") ?? true)) {
    const uri = appOf(tool);
    const names = byApp.get(uri) ?? [];
    names.push(tool.name);
    byApp.set(uri, names);
  }
  return byApp;
}

function declaredAccess({ uri, meta }: OfferedApp, notes: string[]): Pick<App, "csp" | "permissions"> {
  const lists = CSP_LISTS.flatMap((list) => {
    const declared: unknown = meta.csp?.[list];
    const sources = (Array.isArray(declared) ? declared.slice(0, MAX_CSP_SOURCES) : []).map(String).filter((source) => {
      const fault = cspSourceFault(source);
      if (fault)
        notes.push(`${uri} declares ${JSON.stringify(source.slice(0, 100))}, which was left out: it ${fault}.`);
      return !fault;
    });
    return sources.length > 0 ? [[list, [...new Set(sources.map(normalizeOrigin))]]] : [];
  });
  const permissions = PERMISSIONS.filter((permission) => meta.permissions?.[permission]);
  if (meta.domain) notes.push(`${uri} asks for a stable origin. To give it one, set "sharedOrigin" on its entry.`);
  return {
    ...(lists.length > 0 && { csp: Object.fromEntries(lists) }),
    ...(permissions.length > 0 && { permissions }),
  };
}

/** `text` as a name for an upstream or app that `taken` does not have yet. */
export function unusedName(taken: { has(name: string): boolean; size: number }, text: string): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? ["upstream"];
  const base = words.join("-").slice(0, 56);
  let name = base;
  for (let n = taken.size + 1; taken.has(name); n++) name = `${base}-${n}`;
  return name;
}

/** The part of a UI resource's URI that tells it from others. */
function distinctivePart(uri: string): string {
  return uri.slice("ui://".length).replace(/(mcp-app|index)?\.html$/, "");
}
