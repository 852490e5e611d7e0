import type { PolicyChange } from "../policy/diff.ts";
import { formatPath } from "../policy/faults.ts";
import { count, type Line } from "./terminal.ts";

export function describeChanges(changes: PolicyChange[]): Line[] {
  if (changes.length === 0) return ["No changes."];
  const widening = changes.filter(({ widens }) => widens).length;
  const summary = `${count(changes.length, "change")}, of which ${widening} can widen access.`;
  return [...changes.map(describeChange), summary];
}

export function describeChange({ path, before, after, widens }: PolicyChange): Line {
  const sign = before === undefined ? "+" : after === undefined ? "-" : "~";
  const values = [before, after].filter((value) => value !== undefined).map((value) => JSON.stringify(value));
  const text = `${widens ? "WIDENS" : "      "} ${sign} ${formatPath(path)}: ${values.join(" → ")}`;
  return widens ? { color: "yellow", text } : text;
}
