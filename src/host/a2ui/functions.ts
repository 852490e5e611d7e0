import { type DataContext, type FunctionImplementation, isSignal, peekValue } from "@a2ui/web_core/v0_9";
import type { Schema } from "@cfworker/json-schema";
import type { JsonObject } from "../backend.ts";
import { own } from "../fields.ts";
import { checkPayload, isRecord, Refusal } from "./payload.ts";
import type { McpAppProperties } from "./properties.ts";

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

  // The validator is a third of this entry point, and a list of names has no use for it.
  const validator = Object.keys(schema).length > 0 ? await import("./argument-schema.ts") : undefined;
  const errors = [
    ...(validator?.schemaErrors(schema, args) ?? []),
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
  return own(allowed, name);
}
