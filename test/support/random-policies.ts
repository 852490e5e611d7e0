// Generators of policies and calls over a few names, so that rules and calls meet often.
import * as fc from "fast-check";

export const SEED = 20_260_728;

const annotated = { readOnlyHint: true, destructiveHint: false };
const definition = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });
export const TOOLS = [
  definition("get", { annotations: annotated }),
  definition("get_all"),
  definition("get_secret", { _meta: { ui: { visibility: ["model"] } } }),
  definition("put"),
  definition("put_pixel", { _meta: { ui: { visibility: ["app"] } } }),
];
export const WRONG_PIN = `sha256-${"A".repeat(43)}=`;

export const toolPattern = fc.constantFrom("*", "g*", "get*", "get_*", "put*", "get", "get_all", "put", "put_pixel");
export const condition = fc.constantFrom(
  "args.n < 5",
  "!has(args.n) || args.n > 2",
  "user.claims.role == 'admin'",
  "actor != 'app' || app == 'one'",
  "tool.annotations.readOnlyHint",
  "args.s.matches('^a+$')",
);
const rarely = fc.constantFrom(false, false, false, true);
const uriPatterns = fc.subarray(["*", "doc://a/*", "doc://a/1", "doc://b/*", "ui://*"]);

export function randomPolicy(pins = [WRONG_PIN]) {
  const sometimes = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, arbitrary);
  const rule = fc.record({
    deny: sometimes(fc.boolean()),
    approval: sometimes(fc.boolean()),
    when: sometimes(condition),
    limit: sometimes(fc.constantFrom("1000/second", "999/hour", "2000/hour")),
    pin: sometimes(sometimes(fc.constantFrom(...pins))),
  });
  const app = (ui) =>
    fc.record({
      upstream: fc.constant("up"),
      ui: fc.subarray([ui]),
      tools: fc.uniqueArray(toolPattern, { maxLength: 4 }),
      resources: uriPatterns,
      requests: fc.subarray(["prompts/get"]),
    });
  const upstream = fc.record({
    url: fc.constant("https://mcp.example.com/"),
    tools: fc.dictionary(toolPattern, rule, { minKeys: 2, maxKeys: 5 }),
    resources: uriPatterns,
    prompts: fc.subarray(["p*", "q"]),
    requireVisibility: rarely,
  });
  return fc
    .record({ upstreams: fc.record({ up: upstream }), apps: fc.record({ one: app("ui://*"), two: app("ui://two/*") }) })
    .map((policy) => JSON.parse(JSON.stringify(policy)));
}

export const CALLERS = [
  { actor: "model", claims: {} },
  { actor: "model", claims: { role: "admin" } },
  { actor: "host", claims: { role: "guest" } },
  { actor: "app", app: "one", claims: { role: "admin" } },
  { actor: "app", app: "two", claims: {} },
];

const toolCall = fc.record({
  tool: fc.constantFrom(...TOOLS.map(({ name }) => name), "get_missing"),
  arguments: fc.record(
    { n: fc.oneof(fc.nat(8), fc.constant("3")), s: fc.constantFrom("aaa", "ab") },
    { requiredKeys: [] },
  ),
});
const target = fc.oneof(
  { arbitrary: toolCall, weight: 5 },
  fc.record({ resource: fc.constantFrom("doc://a/1", "doc://a/2", "doc://b/../c", "ui://one/a", "ui://two/a") }),
  fc.record({ prompt: fc.constantFrom("p1", "q", "r") }),
);

export const randomCall = fc
  .tuple(fc.constantFrom(...CALLERS), target)
  .map(([caller, named]) => ({ subject: "user-1", upstream: "up", ...caller, ...named }));
