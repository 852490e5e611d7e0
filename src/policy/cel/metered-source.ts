import type { ASTNode } from "@marcbachmann/cel-js";

/** Macros whose first argument names a variable, and whose others run once per element. */
const LOOPS = new Set(["all", "exists", "exists_one", "map", "filter"]);

/**
 * Writes an expression out again with the meter's macros in it (see meter.ts), since the library has no
 * cost limit of its own. `a.contains(b)` becomes `_op("contains", 2, _in(0, a).contains(_in(1, b)))`.
 * `onPattern` gets the pattern of every `matches`. Throws for what cannot be metered.
 */
export function meteredSource(root: ASTNode, onPattern?: (pattern: string) => void): string {
  const operand = (node: ASTNode, position: number): string => `_in(${position},${print(node)})`;
  const step = (node: ASTNode): string => `_step(${print(node)})`;
  const test = (node: ASTNode, decisive = false): string => `_test(${decisive},${print(node)})`;

  function priced(name: string, operands: ASTNode[], write: (...printed: string[]) => string): string {
    return `_op("${name}",${operands.length},${write(...operands.map(operand))})`;
  }

  function printMethod(name: string, receiver: ASTNode, args: ASTNode[]): string {
    const [first, ...rest] = args;
    if (first && (LOOPS.has(name) || name === "bind")) {
      const isPredicate = name !== "bind" && name !== "map";
      const inside = [
        print(first),
        ...rest.map((node) => (isPredicate ? test(node, name === "exists") : step(node))),
      ].join();
      if (name === "bind") return `${print(receiver)}.bind(${inside})`;
      return priced("loop", [receiver], (range) => `${range}.${name}(${inside})`);
    }
    if (name === "json") throw new Error("json() is not available, since its cost cannot be bounded");
    if (first && name === "matches") {
      if (first.op !== "value" || typeof first.args !== "string")
        throw new Error("The pattern of matches() must be a string literal");
      onPattern?.(first.args);
      return priced(name, [receiver, first], (text, pattern) => `_matches(${text},${pattern})`);
    }
    return priced(name, [receiver, ...args], (self, ...others) => `${self}.${name}(${others.join()})`);
  }

  function print(node: ASTNode): string {
    switch (node.op) {
      case "value":
        return node.input.slice(node.start, node.end);
      case "id":
        return node.args;
      case ".":
      case ".?":
        return `${(node.args[0].op === "id" ? print : step)(node.args[0])}${node.op}${node.args[1]}`;
      case "[]":
      case "[?]":
        return priced("index", node.args, (target, key) => `${target}${node.op.slice(0, -1)}${key}]`);
      case "list":
        return `[${node.args.map(step).join()}]`;
      case "map":
        return `{${node.args.map(([key, value]) => `${priced("key", [key], String)}:${step(value)}`).join()}}`;
      case "?:":
        return `(${test(node.args[0])}?${step(node.args[1])}:${step(node.args[2])})`;
      case "&&":
      case "||":
        return `(${node.args.map((side) => test(side)).join(node.op)})`;
      case "!_":
      case "-_":
        return priced("unary", [node.args], (value) => `${node.op.slice(0, 1)}${value}`);
      case "rcall":
        return printMethod(...node.args);
      case "call": {
        const [name, args] = node.args;
        if (name === "has") return `has(${args.map(printPath).join()})`;
        return priced(name, args, (...printed) => `${name}(${printed.join()})`);
      }
      default:
        return priced(node.op, node.args, (left, right) => `${left} ${node.op} ${right}`);
    }
  }

  /** `has` takes nothing but a plain path. */
  function printPath(node: ASTNode): string {
    return node.op === "." || node.op === ".?" ? `${printPath(node.args[0])}${node.op}${node.args[1]}` : print(node);
  }

  return step(root);
}
