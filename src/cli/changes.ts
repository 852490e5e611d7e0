import type { PolicyChange } from "../policy/diff.ts";
import { formatPath } from "../policy/faults.ts";
import { isRecord } from "../policy/text/syntax.ts";
import { count, type Line } from "./terminal.ts";

export function describeChanges(changes: PolicyChange[]): Line[] {
  if (changes.length === 0) return ["No changes."];
  const widening = changes.filter(({ widens }) => widens).length;
  const summary = `${count(changes.length, "change")}, of which ${widening} can widen access.`;
  return [...changes.flatMap(describeChange), summary];
}

export function describeChange({ path, before, after, widens }: PolicyChange): Line[] {
  const sign = before === undefined ? "+" : after === undefined ? "-" : "~";
  const label = `${sign} ${formatPath(path)}`;
  const [first, ...rest] =
    sign === "~" ? [`${label}: ${JSON.stringify(before)} → ${JSON.stringify(after)}`] : outline(label, before ?? after);
  return [
    widens ? { color: "yellow", text: `WIDENS ${first}` } : `       ${first}`,
    ...rest.map((line) => `         ${line}`),
  ];
}

/** A whole upstream or app as an outline, with a line for each tool, and without the fields that say nothing. */
function outline(label: string, value: unknown): string[] {
  if (!isRecord(value)) return [`${label}: ${JSON.stringify(value)}`];
  const shown = Object.entries(value).filter(([, field]) => !isBlank(field));
  if (shown.every(([, field]) => typeof field !== "object"))
    return [`${label}: ${JSON.stringify(Object.fromEntries(shown))}`];
  return [`${label}:`, ...shown.flatMap(([key, field]) => outline(key, field).map((line) => `  ${line}`))];
}

/** A flag that is off, or lists with nothing in them. A tool's rule has flags, and so is never blank. */
function isBlank(value: unknown): boolean {
  return value === false || (typeof value === "object" && Object.values(value ?? {}).flat().length === 0);
}
