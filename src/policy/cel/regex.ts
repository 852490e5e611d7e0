import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";
import { CEL_CACHE_BYTES } from "./cache-bytes.ts";

const MAX_LENGTH = 256;
const MAX_INSTRUCTIONS = 2_000;
const MAX_POLICY_INSTRUCTIONS = 50_000;
/** A class such as \pL is one instruction, but takes as long to compile and as much memory as this many. */
const UNICODE_CLASS_INSTRUCTIONS = 100;

const IGNORES_CASE = /\(\?[a-zA-Z]*i/;
const RANGE_PAST_ASCII = /-(?:\P{ASCII}|\\x\{)/u;

const patterns = new LRUCache<string, RE2JS>({
  maxSize: CEL_CACHE_BYTES.patterns,
  sizeCalculation: (pattern, source) => 4_000 + 150 * (overhead(source) + pattern.programSize()),
  memoMethod: (source) => RE2JS.compile(source),
});

function overhead(source: string): number {
  return 20 + UNICODE_CLASS_INSTRUCTIONS * (source.match(/\\p/gi)?.length ?? 0);
}

/** The patterns of one call. Compiling is not metered, so each is compiled once at most, whatever the cache drops. */
export class Patterns {
  #held: Map<string, RE2JS> | undefined;

  instructions(source: string): number {
    return this.#compiled(source).programSize();
  }

  /** CEL's `matches`, in linear time. `test` would be faster, but grows a cache of up to 8 MiB for each pattern. */
  matches(text: string, source: string): boolean {
    return this.#compiled(source).matcher(text).find();
  }

  #compiled(source: string): RE2JS {
    this.#held ??= new Map();
    const pattern = this.#held.get(source) ?? patterns.memo(source);
    this.#held.set(source, pattern);
    return pattern;
  }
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
    const size = patterns.memo(source).programSize();
    instructions += size;
    if (size > MAX_INSTRUCTIONS) throw new Error(`A pattern compiles to at most ${MAX_INSTRUCTIONS} instructions`);
    accepted.add(source);
  };
}
