import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";

const patterns = new LRUCache<string, RE2JS>({
  maxSize: 100_000,
  sizeCalculation: (pattern) => 50 + pattern.programSize(),
  memoMethod: (source) => RE2JS.compile(source),
});

/** Throws if the pattern is not valid RE2. */
export function compiledPattern(source: string): RE2JS {
  return patterns.memo(source);
}

/** CEL's `matches`, in linear time. `test` would be faster, but grows a cache of up to 8 MiB for each pattern. */
export function matches(text: string, source: string): boolean {
  return compiledPattern(source).matcher(text).find();
}
