import { covers, formatSource, parseSource } from "./source.ts";

/** The spelling that a browser uses: lower case, no default port, no final slash. */
export function normalizeOrigin(text: string): string {
  const source = parseSource(text);
  return source ? formatSource(source) : text;
}

/** Whether `hostOrigins` lists an origin. Framing, CORS and messages all ask this. */
export function matchesHostOrigin(patterns: readonly string[], origin: string): boolean {
  const source = origin.includes("*") ? undefined : parseSource(origin);
  if (!source || source.path) return false;
  return patterns.some((pattern) => {
    const listed = parseSource(pattern);
    return listed !== undefined && covers(listed, source);
  });
}
