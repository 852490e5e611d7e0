import { closest } from "fastest-levenshtein";
import * as z from "zod";
// By name: reached through `z.core`, it would bring every locale into each bundle.
import { toDotPath } from "zod/v4/core";

export type Path = (string | number)[];

export interface Fault {
  path: Path;
  message: string;
}

/** Writes a path as it would be written in JavaScript: `upstreams.crm.tools["search_*"].when`. */
export function formatPath(path: readonly (string | number)[]): string {
  return toDotPath(path);
}

/** The sentence that points from a mistyped name to the nearest valid one. */
export function suggestion(name: string, valid: readonly string[]): string {
  return valid.length === 0 ? "" : ` Did you mean "${closest(name.slice(0, 64), valid)}"?`;
}

/** Parses with a schema, and reports what is wrong in words for the person who wrote the value. */
export function parseShape<Output>(schema: z.ZodType<Output>, input: unknown): { value?: Output; faults: Fault[] } {
  // A finished issue no longer knows its schema, so the valid fields are noted on the way.
  const validFields = new Map<string[], string[]>();
  const result = schema.safeParse(input, {
    error: (issue) => {
      if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
        validFields.set(issue.keys, Object.keys(issue.inst.shape));
      }
      if (issue.code === "invalid_type" && issue.input === undefined) return "This field is required";
      if (issue.code === "invalid_value" && typeof issue.input === "string") {
        const values = issue.values.map(String);
        return `Expected one of: ${values.join(", ")}.${suggestion(issue.input, values)}`;
      }
      return undefined;
    },
  });
  if (result.success) return { value: result.data, faults: [] };

  const faults = result.error.issues.flatMap((issue): Fault[] => {
    const path = issue.path as Path;
    if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    const valid = validFields.get(issue.keys) ?? [];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `Unknown field "${key}".${suggestion(key, valid)}`,
    }));
  });
  return { faults };
}
