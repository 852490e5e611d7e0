import { type DataContext, type FunctionImplementation, isSignal, peekValue } from "@a2ui/web_core/v0_9";
import { dereference, type Schema, Validator } from "@cfworker/json-schema";
import type { JsonObject } from "../backend.ts";
import { checkPayload, isRecord, Refusal } from "./payload.ts";
import type { McpAppProperties } from "./properties.ts";

/** An agent writes the schema and an app the arguments. With these keywords the two could hang the host's page. */
const UNBOUNDED_KEYWORDS = ["pattern", "patternProperties", "$ref", "$recursiveRef", "$dynamicRef"];

/** Answers `ui/requests/function-call` with a function of the surface's catalog. */
export async function callFunction(
  params: JsonObject,
  allowed: McpAppProperties["allowedFunctions"],
  context: DataContext,
): Promise<JsonObject> {
  checkPayload(params, "The function call");
  const { call, args = {} } = params;
  if (typeof call !== "string" || !isRecord(args)) {
    throw new Refusal("invalid_payload", "A function call needs a name in call, and an object in args.");
  }
  const schema = argumentSchema(allowed, call);
  if (!schema) throw new Refusal("function_not_allowed", `The function "${call}" is not in allowedFunctions.`);
  const { defaultCatalog: catalog } = context.surface;
  const implementation: FunctionImplementation | undefined = catalog.functions.get(call);
  if (!implementation || implementation.allowedCallers === "agentOnly") {
    throw new Refusal("function_not_allowed", `The catalog offers apps no function "${call}".`);
  }
  if (implementation.requiresUserActivation && !navigator.userActivation.isActive) {
    throw new Refusal("function_not_allowed", `The function "${call}" may only follow a click or a key press.`);
  }

  const errors = [
    ...schemaErrors(schema, args),
    ...(implementation.schema.safeParse(args).error?.issues ?? []).map(
      ({ path, message }) => `${["#", ...path].join("/")}: ${message}`,
    ),
  ];
  if (errors.length > 0) throw new Refusal("invalid_arguments", `The arguments of "${call}" are not valid.`, errors);

  const result: unknown = await catalog.invoker(call, args, context);
  return { status: "success", result: isSignal(result) ? peekValue(result) : result };
}

/** Nothing for a function that is not allowed, and the empty schema for one that is only named. */
function argumentSchema(allowed: McpAppProperties["allowedFunctions"] = [], name: string): Schema | undefined {
  if (Array.isArray(allowed)) return allowed.includes(name) ? {} : undefined;
  return Object.hasOwn(allowed, name) ? allowed[name] : undefined;
}

function schemaErrors(schema: Schema, args: JsonObject): string[] {
  checkPayload(schema, "The schema in allowedFunctions");
  // The validator writes notes on the schema, which is the surface's.
  const copy = structuredClone(schema);
  const parts = Object.values(dereference(copy)).filter((part) => typeof part === "object");
  const keyword = UNBOUNDED_KEYWORDS.find((name) => parts.some((part) => name in part));
  if (keyword) throw new Refusal("invalid_schema", `A schema in allowedFunctions may not use "${keyword}".`);
  const { errors } = new Validator(copy, { draft: "2020-12", formatAssertions: false }).validate(args);
  return errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
}
