import type { ASTNode, Environment } from "@marcbachmann/cel-js";
import { contentsOf, MAX_STEPS, price } from "./prices.ts";
import { Patterns } from "./regex.ts";

const TOO_COSTLY = new Error("too costly");

/** Counts the steps of one call's conditions. */
export class Meter {
  remaining = MAX_STEPS;
  /** The levels of nesting that operands have shown to the library, which keeps a type for each shape it meets. */
  nesting = 0;
  operation: { name: string; operands: unknown[]; missing: number } = { name: "", operands: [], missing: 0 };
  readonly patterns = new Patterns();
  #lastError: unknown;

  spend(steps: number): void {
    this.remaining -= steps;
    if (this.remaining < 0) throw TOO_COSTLY;
  }

  /** `||`, `&&`, `all` and `exists` carry on after an error, and making one costs far more than a step. */
  noteError(error: unknown, sourceLength: number): void {
    if (error !== this.#lastError) this.remaining -= 300 + sourceLength / 4;
    this.#lastError = error;
  }

  /** The library is about to work out this value's type. */
  noteTyping(value: unknown): void {
    const depth = leadingDepth(value);
    if (depth > 2) this.nesting += depth;
    this.spend(1 + 4 * depth ** 2);
  }

  /** Pays for the current operation once its last operand is known, which is just before it runs. */
  noteOperand(position: number, value: unknown): void {
    const { operation } = this;
    operation.operands[position] = value;
    this.noteTyping(value);
    if (--operation.missing === 0) this.spend(price(operation.name, operation.operands, this.remaining, this.patterns));
  }
}

/** The library types a list or map by its first element, all the way down. */
function leadingDepth(value: unknown): number {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return 0;
  const [first] = value instanceof Map ? value.values() : contentsOf(value);
  return 1 + leadingDepth(first);
}

interface Checker {
  check(node: ASTNode, context: unknown): unknown;
}

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
}

/** Adds the macros that `meteredSource` writes. Each has the type and the value of its last argument. */
export function registerMeter(environment: Environment, currentMeter: () => Meter): Environment {
  function macro(
    signature: string,
    build: (inner: ASTNode, ...constants: unknown[]) => (evaluator: Evaluator, context: unknown) => unknown,
  ): void {
    environment.registerFunction(signature, ({ args }: { args: ASTNode[] }) => {
      const inner = args.at(-1) as ASTNode;
      const run = build(inner, ...args.slice(0, -1).map((constant) => constant.args));
      return {
        async: false,
        typeCheck: (checker: Checker, _macro: unknown, context: unknown) => checker.check(inner, context),
        evaluate: (evaluator: Evaluator, _macro: unknown, context: unknown) => run(evaluator, context),
      };
    });
  }

  function step(inner: ASTNode, evaluator: Evaluator, context: unknown): unknown {
    const meter = currentMeter();
    meter.spend(1);
    try {
      return evaluator.run(inner, context);
    } catch (error) {
      meter.noteError(error, inner.input.length);
      throw error;
    }
  }

  macro("_step(ast): dyn", (inner) => (evaluator, context) => step(inner, evaluator, context));

  // For what must be a boolean. A loop would go on after the budget's error, so it gets the value that ends it.
  macro("_test(ast, ast): dyn", (inner, decisive) => (evaluator, context) => {
    const meter = currentMeter();
    if (meter.remaining < 0) return decisive;
    const value = step(inner, evaluator, context);
    if (typeof value !== "boolean") {
      meter.noteError(Symbol(), inner.input.length);
      meter.noteTyping(value);
    }
    return value;
  });

  macro("_op(ast, ast, ast): dyn", (inner, name, arity) => (evaluator, context) => {
    const meter = currentMeter();
    const outer = meter.operation;
    meter.operation = { name: String(name), operands: [], missing: Number(arity) };
    try {
      return evaluator.run(inner, context);
    } finally {
      meter.operation = outer;
    }
  });

  macro("_in(ast, ast): dyn", (inner, position) => (evaluator, context) => {
    const value = evaluator.run(inner, context);
    currentMeter().noteOperand(Number(position), value);
    return value;
  });

  return environment.registerFunction("_matches(string, string): bool", (text: string, source: string) =>
    currentMeter().patterns.matches(text, source),
  );
}
