import { Environment, EvaluationError, type ParseResult } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { suggestion } from "../faults.ts";
import type { ToolAnnotations } from "../tool-facts.ts";
import { CEL_CACHE_BYTES } from "./cache-bytes.ts";
import { Meter, registerMeter } from "./meter.ts";
import { meteredSource } from "./metered-source.ts";
import { patternChecker } from "./regex.ts";

export interface ConditionVariables {
  args: unknown;
  user: { subject: string; issuer: string; claims: Record<string, unknown> };
  actor: string;
  app: string;
  tool: { name: string; annotations: ToolAnnotations };
}

export interface ConditionError {
  code: string;
  /** May quote arguments, so it is for whoever supplied them and never for the trail. */
  message: string;
}

const VARIABLES = ["args", "user", "actor", "app", "tool"];
const TREE_BYTES_PER_CHARACTER = 50;
const MAX_WEAR = 20_000;

/** Between calls, so that the engine keeps none of a call's patterns. */
const NO_CALL = new Meter();

function createEnvironment(limits: { maxDepth: number; maxAstNodes: number }): Environment {
  const annotations = { readOnlyHint: "bool", destructiveHint: "bool", idempotentHint: "bool", openWorldHint: "bool" };
  return new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true, limits })
    .registerVariable("args", "dyn")
    .registerVariable("user", { schema: { subject: "string", issuer: "string", claims: "dyn" } })
    .registerVariable("actor", "string")
    .registerVariable("app", "string")
    .registerVariable("tool", { schema: { name: "string", annotations } });
}

const plainEnvironment = () => createEnvironment({ maxDepth: 32, maxAstNodes: 500 });

/**
 * Compiled conditions, by their text. The library never forgets a type, and callers choose how their values nest,
 * so an engine that has met many shapes is replaced.
 */
class Engine {
  wear = 0;
  meter = NO_CALL;
  readonly #plain = plainEnvironment();
  readonly #metered = registerMeter(createEnvironment({ maxDepth: 2_500, maxAstNodes: 10_000 }), () => this.meter);
  readonly programs = new LRUCache<string, ParseResult>({
    maxSize: CEL_CACHE_BYTES.conditions,
    sizeCalculation: (program) => TREE_BYTES_PER_CHARACTER * program.ast.input.length,
    memoMethod: (source) => {
      this.wear += source.split(/[[{]|\.map/).length;
      return this.#metered.parse(meteredSource(this.#plain.parse(source).ast));
    },
  });
}

let engine: Engine | undefined;

/** Returns a function that evaluates conditions for one call. They share one budget of steps. */
export function judgeConditions(variables: ConditionVariables): (source: string) => boolean | ConditionError {
  const meter = new Meter();
  const context = {
    ...variables,
    args: celValue(variables.args),
    user: { ...variables.user, claims: celValue(variables.user.claims) },
  };
  return (source) => {
    if (!engine || engine.wear > MAX_WEAR) engine = new Engine();
    engine.meter = meter;
    const result = evaluate(engine, source, context);
    engine.wear += meter.nesting;
    engine.meter = NO_CALL;
    // `true || error` is true in CEL, so the result alone does not show that the budget ran out.
    return meter.remaining < 0 ? { code: "too_costly", message: "The condition takes too many steps" } : result;
  };
}

function evaluate({ programs }: Engine, source: string, context: object): boolean | ConditionError {
  try {
    const result: unknown = programs.memo(source)(context);
    return typeof result === "boolean" ? result : { code: "not_a_boolean", message: "The result is not a boolean" };
  } catch (error) {
    return { code: error instanceof EvaluationError ? error.code : "evaluation_error", message: summary(error) };
  }
}

/** Objects become Maps, in which a key such as "constructor" or "__proto__" is a key like any other. */
function celValue(value: unknown): unknown {
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? value : Number(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(celValue);
  const map = new Map<string, unknown>();
  for (const key of Object.keys(value)) map.set(key, celValue((value as Record<string, unknown>)[key]));
  return map;
}

/** Returns a function that says what is wrong with a condition. Use one per policy: its patterns share a budget. */
export function conditionChecker(): (source: string) => string | undefined {
  let environment: Environment | undefined;
  const checkPattern = patternChecker();

  return (source) => {
    try {
      environment ??= plainEnvironment();
      const program = environment.parse(source);
      const { error, type } = program.check();
      if (error) throw error;
      if (type !== "bool" && type !== "dyn") return `A condition must be a boolean, but this is of type ${type}`;
      meteredSource(program.ast, checkPattern);
      return undefined;
    } catch (error) {
      return describeFault(error);
    }
  };
}

function describeFault(error: unknown): string {
  const { code, node, range } = error as Partial<EvaluationError>;
  const place = range ? ` (at character ${range.start + 1})` : "";
  const hint = code === "unknown_variable" ? `.${suggestion(String(node?.args), VARIABLES)}` : "";
  return `${summary(error)}${place}${hint}`;
}

function summary(error: unknown): string {
  return (error as Partial<EvaluationError>).summary ?? (error as Error).message;
}
