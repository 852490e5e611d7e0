import { sha256 } from "../bytes.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** Numbers keep their digits, so two that round to the same double stay different. */
function canonicalValue(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value === "number") return rawJSON(context?.source as string);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Equal for calls that differ at most in the order of keys, white space and string escapes. */
export function fingerprint(context: unknown[], argumentsJson: string): Promise<string> {
  return sha256(JSON.stringify([context, JSON.parse(argumentsJson, canonicalValue)]));
}
