import { foldCase, type Json } from "../json.ts";
import { differsByCase } from "./message.ts";

/** The little that the relay keeps of a tool's input schema. */
export interface ArgumentShape {
  /** From `x-mcp-header`. */
  header?: string;
  properties?: Map<string, ArgumentShape>;
  items?: ArgumentShape;
}

const NO_SHAPE: ArgumentShape = {};
const NUMBER_PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:[eE](.+))?$/;
const HEADER_TOKEN = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;

export function shapeOf(schema: unknown): ArgumentShape {
  if (typeof schema !== "object" || schema === null) return NO_SHAPE;
  const { properties, items, "x-mcp-header": header } = schema as Record<string, unknown>;
  if (!properties && !items && !header) return NO_SHAPE;
  return {
    header: typeof header === "string" && HEADER_TOKEN.test(header) ? header : undefined,
    properties: properties ? new Map(Object.entries(properties).map(([key, s]) => [key, shapeOf(s)])) : undefined,
    items: items ? shapeOf(items) : undefined,
  };
}

/** Roughly the bytes that a shape keeps alive. */
export function sizeOfShape({ properties, items }: ArgumentShape): number {
  let size = (properties ? 200 : 0) + (items ? 50 + sizeOfShape(items) : 0);
  for (const [key, property] of properties ?? []) size += 50 + key.length + sizeOfShape(property);
  return size;
}

/** The arguments as a rule or an approver sees them. */
export function judgedArguments(json: Json | undefined, shape: ArgumentShape): unknown {
  const value = exactArguments(json);
  checkCase(value, shape);
  return value;
}

/** With integers past 2^53 as bigints. */
export function exactArguments(json: Json | undefined): unknown {
  return json ? json.parsed(/[\d.]{16}/.test(json.raw) ? exactIntegers : undefined) : {};
}

/** Between 2^53 and 2^64 a double rounds what an upstream's integer keeps, however the number is written. */
function exactIntegers(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || Math.abs(value) < 2 ** 53 || Math.abs(value) > 2 ** 64) return value;
  const [, sign, whole = "", fraction = "", exponent = "0"] = NUMBER_PARTS.exec(context?.source ?? "") ?? [];
  const length = whole.length + Number(exponent);
  return BigInt(sign + (whole + fraction).padEnd(length, "0").slice(0, length));
}

/** An upstream that ignores case would read `Amount` as the `amount` that a rule tested or found absent. */
export function checkCase(value: unknown, shape: ArgumentShape): void {
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) {
    for (const item of value) checkCase(item, shape.items ?? NO_SHAPE);
    return;
  }
  const seen = new Map<string, string>();
  for (const [key, member] of Object.entries(value)) {
    const declared = shape.properties?.get(key);
    const twin = declared ? undefined : (seen.get(foldCase(key)) ?? declaredAs(shape).get(foldCase(key)));
    if (twin !== undefined) throw differsByCase(key, twin);
    seen.set(foldCase(key), key);
    checkCase(member, declared ?? NO_SHAPE);
  }
}

const foldedProperties = new WeakMap<ArgumentShape, Map<string, string>>();

/** A shape's property names, by their folded form. */
function declaredAs(shape: ArgumentShape): Map<string, string> {
  let names = foldedProperties.get(shape);
  if (!names) {
    names = new Map(Array.from(shape.properties?.keys() ?? [], (name) => [foldCase(name), name]));
    foldedProperties.set(shape, names);
  }
  return names;
}
