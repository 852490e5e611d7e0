import type { Circumstances, Reason } from "../../policy/reasons.ts";

/** One name more in a list of the policy, or in an upstream's tool rules. */
export interface Amendment {
  path: string[];
  name: string;
}

type Place = [section: "upstreams" | "apps", field: string, name: keyof Circumstances];

/** Lifting a `deny`, a condition, a limit or a pin undoes someone's decision, so those get advice only. */
const PLACES = new Map<string, Place>([
  ["tool_not_allowed", ["upstreams", "tools", "tool"]],
  ["resource_not_allowed", ["upstreams", "resources", "resource"]],
  ["prompt_not_allowed", ["upstreams", "prompts", "prompt"]],
  ["method_not_allowed", ["upstreams", "methods", "method"]],
  ["tool_not_in_app", ["apps", "tools", "tool"]],
  ["resource_not_in_app", ["apps", "resources", "resource"]],
  ["method_not_in_app", ["apps", "requests", "method"]],
] satisfies [Reason, Place][]);

export function amendmentFor(refusal: Circumstances & { reason: string }): Amendment | undefined {
  const place = PLACES.get(refusal.reason);
  if (!place) return undefined;
  const [section, field, named] = place;
  const entry = section === "apps" ? refusal.app : refusal.upstream;
  const name = refusal[named];
  // The caller chose the name. With "*" it would become a pattern, and with "…" the trail has cut it short.
  return entry && name && !/[*…]/.test(name) ? { path: [section, entry, field], name } : undefined;
}

/** A copy of `policy` with the amendment made. It must be a valid policy. */
export function amended(policy: unknown, { path, name }: Amendment): unknown {
  const visit = (value: unknown, depth: number): unknown => {
    const step = path[depth];
    if (step === undefined) return withName(value);
    const record = (value ?? {}) as Record<string, unknown>;
    const exists = Object.hasOwn(record, step);
    if (!exists && depth < path.length - 1) throw new Error(`The draft has no ${path.slice(0, depth + 1).join(".")}.`);
    return { ...record, [step]: visit(exists ? record[step] : undefined, depth + 1) };
  };
  const withName = (value: unknown): unknown => {
    if (path[0] !== "upstreams" || path[2] !== "tools") return [...new Set([...((value ?? []) as string[]), name])];
    return Object.hasOwn(value ?? {}, name) ? value : { ...(value as object), [name]: {} };
  };
  return visit(policy, 0);
}
