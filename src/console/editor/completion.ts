import { getLocation } from "jsonc-parser";
import * as z from "zod";
import { policySchema } from "../../policy/schema.ts";

type Schema = z.core.JSONSchema.JSONSchema;

export interface Completions {
  /** Where the quoted text that is being completed starts, after its quote. */
  from: number;
  options: { label: string; info?: string }[];
}

let root: Schema | undefined;

/** The field names or values that the schema allows inside the quotes at `offset`. */
export function completionsAt(text: string, offset: number): Completions | undefined {
  const { path, isAtPropertyKey, previousNode } = getLocation(text, offset);
  if (!previousNode || text[previousNode.offset] !== '"' || offset <= previousNode.offset) return undefined;
  root ??= z.toJSONSchema(policySchema, { io: "input" });
  const schemas = (isAtPropertyKey ? path.slice(0, -1) : path).reduce<Schema[]>(
    (parents, step) => parents.flatMap((parent) => variants(child(parent, step))),
    [root],
  );
  const options = new Map(schemas.flatMap(isAtPropertyKey ? fieldsOf : valuesOf));
  return { from: previousNode.offset + 1, options: Array.from(options, ([label, info]) => ({ label, info })) };
}

function child({ properties = {}, additionalProperties, items }: Schema, step: string | number): unknown {
  if (typeof step === "number") return items;
  return Object.hasOwn(properties, step) ? properties[step] : additionalProperties;
}

function variants(schema: unknown): Schema[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { oneOf, anyOf } = schema as Schema;
  return (oneOf ?? anyOf)?.flatMap(variants) ?? [schema as Schema];
}

function fieldsOf({ properties = {} }: Schema): [string, string | undefined][] {
  return Object.entries(properties).map(([name, field]) => [name, (field as Schema).description]);
}

function valuesOf(schema: Schema): [string, string | undefined][] {
  return (schema.enum ?? [schema.const]).flatMap((value) => (typeof value === "string" ? [[value, undefined]] : []));
}
