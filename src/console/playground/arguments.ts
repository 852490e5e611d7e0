import type { JsonObject } from "../../host/backend.ts";
import { isRecord } from "../../policy/text/syntax.ts";
import { messageOf } from "../format.ts";

/** A top-level property of a tool's input schema, as a form shows it. Its value is held as text; empty means left out. */
export interface Field {
  name: string;
  type: string;
  required: boolean;
  description: string | undefined;
  /** The values to choose from, as JSON. */
  choices: string[] | undefined;
  /** The schema's default, as the field would hold it. */
  hint: string | undefined;
}

/** The upstream wrote the schema, so no part of it is assumed to have its proper type. */
export function fieldsOf(inputSchema: unknown): Field[] {
  const { properties, required } = Object(inputSchema) as JsonObject;
  const needed = new Set(Array.isArray(required) ? required : []);
  return Object.entries(Object(properties)).map(([name, property]) => {
    const { type, description, enum: values, default: fallback } = Object(property) as JsonObject;
    const choices = Array.isArray(values) ? values : type === "boolean" ? [true, false] : undefined;
    const field = {
      name,
      type: typeof type === "string" ? type : "JSON",
      required: needed.has(name),
      description: typeof description === "string" ? description : undefined,
      choices: choices?.map((value) => JSON.stringify(value)),
    };
    return { ...field, hint: fallback === undefined ? undefined : textOf(field, fallback) };
  });
}

const holdsPlainText = (field: Pick<Field, "type" | "choices">): boolean => field.type === "string" && !field.choices;

function textOf(field: Pick<Field, "type" | "choices">, value: unknown): string {
  return holdsPlainText(field) && typeof value === "string" ? value : JSON.stringify(value);
}

export function argumentsOf(fields: Field[], texts: Map<string, string>): JsonObject {
  const given = fields.flatMap((field) => {
    const text = texts.get(field.name);
    return text ? [[field.name, holdsPlainText(field) ? text : parseExactly(text, field.name)]] : [];
  });
  return Object.fromEntries(given);
}

export function textsOf(fields: Field[], args: JsonObject): Map<string, string> {
  const given = fields.filter(({ name }) => Object.hasOwn(args, name));
  return new Map(given.map((field) => [field.name, textOf(field, args[field.name])]));
}

export function parseObject(text: string, what: string): JsonObject {
  const value = parseExactly(text, what);
  if (!isRecord(value)) throw new Error(`${what} must be a JSON object.`);
  return value;
}

/** A browser would round a large integer, and so call the tool with a value that nobody typed. */
function parseExactly(text: string, what: string): unknown {
  try {
    return JSON.parse(text, (_key, value) => {
      if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
      throw new Error("a number beyond 2^53 cannot be sent exactly from a browser");
    });
  } catch (error) {
    throw new Error(`${what}: ${messageOf(error)}`);
  }
}
