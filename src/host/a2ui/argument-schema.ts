import { dereference, type Schema, Validator } from "@cfworker/json-schema";
import type { JsonObject } from "../backend.ts";
import { checkPayload, Refusal } from "./payload.ts";

/** An agent writes the schema and an app the arguments. With these keywords the two could hang the host's page. */
const UNBOUNDED_KEYWORDS = ["pattern", "patternProperties", "$ref", "$recursiveRef", "$dynamicRef"];

export function schemaErrors(schema: Schema, args: JsonObject): string[] {
  checkPayload(schema, "The schema in allowedFunctions");
  // The validator writes notes on the schema, which is the surface's.
  const copy = structuredClone(schema);
  const parts = Object.values(dereference(copy)).filter((part) => typeof part === "object");
  const keyword = UNBOUNDED_KEYWORDS.find((name) => parts.some((part) => name in part));
  if (keyword) throw new Refusal("invalid_schema", `A schema in allowedFunctions may not use "${keyword}".`);
  const { errors } = new Validator(copy, { draft: "2020-12", formatAssertions: false }).validate(args);
  return errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
}
