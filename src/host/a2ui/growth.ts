import { DataModel } from "@a2ui/web_core/v0_9";
import { own } from "../fields.ts";

export function jsonLength(value: unknown): number {
  return JSON.stringify(value ?? null).length;
}

/**
 * The characters of JSON that `held` would gain if a data model wrote `value` at `pointer` in it. The write is tried on
 * a copy of only what lies along the pointer, so it throws where the model would, and costs no more for a large `held`.
 */
export function growth(held: unknown, pointer: string, value: unknown): number {
  const keys = pointer
    .split("/")
    .slice(1)
    .map((segment) => segment.replaceAll("~1", "/").replaceAll("~0", "~"));
  const trial = new DataModel({ held: along(held, keys, value === undefined || value === null) });
  const before = jsonLength(trial.get("/held"));
  return jsonLength(trial.set(`/held${pointer}`, value).get("/held")) - before;
}

function along(value: unknown, [key, ...rest]: string[], removes: boolean): unknown {
  if (key === undefined || typeof value !== "object" || value === null) return value;
  const child = own(value as Record<string, unknown>, key);
  const field = child === undefined ? {} : { [key]: along(child, rest, removes) };
  if (Array.isArray(value)) return Object.assign(new Array(value.length), field);
  // A field that comes or goes takes a comma along if it has a sibling. No pointer has the empty key.
  const comesOrGoes = child === undefined || (removes && rest.length === 0);
  return comesOrGoes && Object.keys(value).some((other) => other !== key) ? { ...field, "": 0 } : field;
}
