import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";

const MAX_LENGTH = 256;
const MAX_INSTRUCTIONS = 2_000;
const MAX_POLICY_INSTRUCTIONS = 50_000;
/** A class such as \pL is one instruction, but takes as long to compile and as much memory as this many. */
const UNICODE_CLASS_INSTRUCTIONS = 100;

const IGNORES_CASE = /\(\?[a-zA-Z]*i/;
const RANGE_PAST_ASCII = /-(?:\P{ASCII}|\\x\{)/u;

const patterns = new LRUCache<string, RE2JS>({
  maxSize: 2 * MAX_POLICY_INSTRUCTIONS,
  sizeCalculation: (pattern, source) => overhead(source) + pattern.programSize(),
  memoMethod: (source) => RE2JS.compile(source),
});

function overhead(source: string): number {
  return 20 + UNICODE_CLASS_INSTRUCTIONS * (source.match(/\\p/gi)?.length ?? 0);
}

/** Throws if the pattern is not valid RE2. */
export function compiledPattern(source: string): RE2JS {
  return patterns.memo(source);
}

/** CEL's `matches`, in linear time. `test` would be faster, but grows a cache of up to 8 MiB for each pattern. */
export function matches(text: string, source: string): boolean {
  return compiledPattern(source).matcher(text).find();
}

/** Returns a function that throws for a pattern that is invalid, or costs too much to compile beside those before it. */
export function patternChecker(): (source: string) => void {
  const accepted = new Set<string>();
  let instructions = 0;
  return (source) => {
    if (accepted.has(source)) return;
    if (source.length > MAX_LENGTH) throw new Error(`A pattern has at most ${MAX_LENGTH} characters`);
    // RE2 folds such a range one character at a time, which takes milliseconds.
    if (IGNORES_CASE.test(source) && RANGE_PAST_ASCII.test(source)) {
      throw new Error(
        "A pattern with (?i) cannot have a range past ASCII. List both cases, or use a class such as \\pL",
      );
    }
    instructions += overhead(source);
    if (instructions > MAX_POLICY_INSTRUCTIONS) {
      throw new Error(`A policy's patterns compile to at most ${MAX_POLICY_INSTRUCTIONS} instructions in all`);
    }
    const size = compiledPattern(source).programSize();
    instructions += size;
    if (size > MAX_INSTRUCTIONS) throw new Error(`A pattern compiles to at most ${MAX_INSTRUCTIONS} instructions`);
    accepted.add(source);
  };
}
