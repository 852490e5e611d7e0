import { OpenAPIHono, type RouteConfig, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { parseJson } from "../../policy/text/parse-json.ts";
import { isRecord } from "../../policy/text/syntax.ts";
import type { ApiKey } from "../auth/api-keys.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import { after, type Eventually } from "../eventually.ts";
import { PROBLEMS, type Problem, type ProblemCode, problem } from "../problem.ts";
import type { Tenant } from "../tenants/tenant.ts";

/** `c.env` is the `Gateway`. The variables are set by `guard`. */
export interface Api {
  Bindings: Gateway;
  Variables: {
    /** The tenant that the path names. */
    tenant: Tenant;
    /** Set when the credential was a user or view token. */
    caller: Caller | undefined;
    /** Set when the credential was an API key. */
    apiKey: ApiKey | undefined;
    /** Who is acting, for the trail: `operator`, `key:<id>` or `user:<subject>`. */
    by: string;
    /** Checks the credential again, for a request that outlasts a change. Gives the refusal, if there is one now. */
    readmit(): Eventually<Problem | undefined>;
  };
}

const MAX_FAULTS = 50;
const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

type Handler = (c: Context<Api>) => Eventually<Response>;

/** A router for one file's routes, which give their whole paths. `app.ts` mounts it. */
export function createRouter(): OpenAPIHono<Api> {
  const router = new OpenAPIHono<Api>({
    defaultHook: (result) =>
      result.success ? undefined : faultsProblem("invalid_request", result.target, result.error),
  });
  const add = router.openapi as (route: RouteConfig, handler: Handler) => unknown;
  // The library checks a JSON body in two more layers of middleware, which add a tenth to the cost of a small request.
  router.openapi = ((route: RouteConfig, handler: Handler) => {
    const { body, ...request } = route.request ?? {};
    const schema = (body?.content as Partial<Json<z.ZodType>> | undefined)?.["application/json"]?.schema;
    if (!schema) return add(route, handler);
    const { middleware: _, ...documented } = route;
    router.openAPIRegistry.registerPath(documented);
    return add({ ...route, request, hide: true }, (c) =>
      c.req.text().then((text) => withJson(c, text, schema, handler)),
    );
  }) as typeof router.openapi;
  return router;
}

/** Runs the handler with `c.req.valid("json")` set, or gives the refusal. */
function withJson(c: Context<Api>, text: string, schema: z.ZodType, handler: Handler): Eventually<Response> {
  const type = c.req.header("content-type");
  if (type ? !JSON_TYPE.test(type) : text !== "") {
    return problem("unsupported_media_type", "Send the body as application/json.");
  }
  const value = type ? parseJson(text) : {};
  if (value === undefined) return problem("invalid_request", "The body is not valid JSON.");
  // Unlike `safeParseAsync`, this makes a promise only for a schema that needs one.
  return after(schema["~standard"].validate(value), (result) => {
    if (result.issues) return faultsProblem("invalid_request", "json", result as Pick<z.ZodError, "issues">);
    c.req.addValidatedData("json", result.value as object);
    return handler(c);
  });
}

/** Lists a schema's complaints, each with its path. `whole` names the value for a fault at its root. */
export function faultsProblem(code: ProblemCode, whole: string, error: Pick<z.ZodError, "issues">): Problem {
  const faults = error.issues.slice(0, MAX_FAULTS).map(({ path, message }) => ({ path, message }));
  return problem(code, faults.map(({ path, message }) => `${path.join(".") || whole}: ${message}`).join("; "), {
    faults,
  });
}

const ProblemBody = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEMS) as ProblemCode[]),
    detail: z.string(),
    faults: z.array(z.object({ path: z.array(z.union([z.string(), z.int()])), message: z.string() })).optional(),
  })
  .openapi("Problem");

type Json<Schema> = { "application/json": { schema: Schema } };

type Lenient<Schema extends z.ZodObject> = z.ZodType<z.output<Schema>>;

export function jsonBody<Schema extends z.ZodObject>(
  schema: Schema,
): { required: true; content: Json<Lenient<Schema>> } {
  return { required: true, content: { "application/json": { schema: nullAsAbsent(schema) } } };
}

/**
 * Go and Python clients write `null` for an optional field that they leave out. A nullable field keeps its meaning,
 * and a list takes none: Go writes an empty one as null too, and an absent list may allow everything.
 */
export function nullAsAbsent<Schema extends z.ZodObject>(schema: Schema): Lenient<Schema> {
  const optional = new Set(
    Object.entries<z.ZodType>(schema.shape).flatMap(([name, field]) => {
      const inner = field instanceof z.ZodDefault || field instanceof z.ZodOptional ? field.unwrap() : undefined;
      return !inner || inner instanceof z.ZodNullable || inner instanceof z.ZodArray ? [] : [name];
    }),
  );
  return z.preprocess((value) => {
    if (!isRecord(value) || !Object.values(value).includes(null)) return value;
    return Object.fromEntries(Object.entries(value).filter(([name, field]) => field !== null || !optional.has(name)));
  }, schema);
}

export function jsonAnswer<Schema extends z.ZodType>(
  description: string,
  schema: Schema,
): { description: string; content: Json<Schema> } {
  return { description, content: { "application/json": { schema } } };
}

/** Spread into `responses`. `codes` are those that the route adds to the ones that any route can give. */
export function problems(...codes: ProblemCode[]): { default: { description: string } } {
  const own = codes.map((code) => `\`${code}\` (${PROBLEMS[code][0]})`).join(", ");
  const response: RouteConfig["responses"][string] = {
    description: own ? `A problem. Particular to this route: ${own}.` : "A problem.",
    content: { "application/problem+json": { schema: ProblemBody } },
  };
  return { default: response as { description: string } };
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}
