import { Optional } from "@marcbachmann/cel-js";
import type { Patterns } from "./regex.ts";

/** The steps that all the conditions of one call may take together. A step is about one node of an expression. */
export const MAX_STEPS = 250_000;

const CHARACTERS_PER_STEP = 16;
const TIME_ZONE_STEPS = 20_000;

type Price = (operands: unknown[], affordable: number) => number;

const length = (value: unknown): number =>
  typeof value === "string" || Array.isArray(value) || value instanceof Uint8Array ? value.length : 0;

const textSteps = (value: unknown): number => (Array.isArray(value) ? 0 : length(value) / CHARACTERS_PER_STEP);

/** The elements of a list, the entries of a map, or what an optional holds. A map literal is a plain object. */
export function contentsOf(value: object): Iterable<unknown> {
  if (value instanceof Optional) return value.hasValue() ? [value.value()] : [];
  return Array.isArray(value) || value instanceof Map ? value : Object.entries(value);
}

/** The steps to visit all of a value. Counting stops once they are unaffordable. */
function weight(value: unknown, affordable: number): number {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return 1 + textSteps(value);
  let steps = 4;
  for (const child of contentsOf(value)) {
    if (steps > affordable) break;
    steps += weight(child, affordable - steps);
  }
  return steps;
}

const linear: Price = (operands, affordable) =>
  operands.reduce<number>((sum, value) => sum + weight(value, affordable), 0);

/** Lists and maps are not walked, though the keys of a map are copied. */
const shallow: Price = ([value]) => (value instanceof Map ? value.size : isContainer(value) ? 0 : textSteps(value));

const search: Price = ([text, part]) => (length(text) * (1 + length(part) / 8)) / CHARACTERS_PER_STEP;

/** A comparison with a single value, such as null, ends without a look inside the other side. */
const equality: Price = (operands, affordable) => {
  const single = operands.findIndex((value) => typeof value !== "object" || value === null);
  return single < 0 ? linear(operands, affordable) : textSteps(operands[single]);
};

const isContainer = (value: unknown): boolean => Array.isArray(value) || value instanceof Map;

const PRICES = new Map<string, Price>([
  ["index", ([, key], affordable) => weight(key, affordable)],
  [
    "loop",
    ([range], affordable) => length(range) + (isContainer(range) ? shallow([range], 0) : weight(range, affordable)),
  ],
  ["size", ([value], affordable) => (isContainer(value) ? 0 : 2 * weight(value, affordable))],
  [
    "in",
    ([item, range], affordable) => weight(item, affordable) + (range instanceof Map ? 0 : weight(range, affordable)),
  ],
  ["==", equality],
  ["!=", equality],
  ["startsWith", ([, part]) => textSteps(part)],
  ["endsWith", ([, part]) => textSteps(part)],
  ["contains", search],
  ["indexOf", search],
  ["lastIndexOf", search],
  ["split", (operands, affordable) => length(operands[0]) + search(operands, affordable)],
  ["join", ([list, separator], affordable) => weight(list, affordable) + length(list) * textSteps(separator)],
  ["hex", ([bytes]) => length(bytes)],
  // The library reads durations with a regular expression that backtracks.
  ["duration", ([text]) => 20 + length(text) ** 3 / CHARACTERS_PER_STEP],
]);

/** What an operation may cost at worst, known before it runs. */
export function price(operation: string, operands: unknown[], affordable: number, patterns: Patterns): number {
  if (operation === "matches") return 20 + (length(operands[0]) * patterns.instructions(operands[1] as string)) / 2;
  const inTimeZone = operands.length === 2 && operands[0] instanceof Date && operation.startsWith("get");
  return (inTimeZone ? TIME_ZONE_STEPS : 0) + (PRICES.get(operation) ?? linear)(operands, affordable);
}
