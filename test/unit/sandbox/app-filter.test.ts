import * as fc from "fast-check";
import { expect, test } from "vitest";
import { appFilter, refuseAppMessage } from "../../../src/policy/app-filter.ts";
import { compilePolicy } from "../../../src/policy/compile.ts";
import { decideResource, decideToolCall } from "../../../src/policy/decide.ts";
import { parsePolicy } from "../../../src/policy/parse.ts";

function setUp(upstream: object, app: object) {
  const { policy } = parsePolicy({
    tenant: "acme",
    version: 1,
    upstreams: { u: { url: "https://u.example/mcp", ...upstream } },
    apps: { a: { upstream: "u", ...app } },
  });
  const filter = appFilter(policy, "a", policy.apps.a);
  const refusal = (method, params?, relayed = false) => refuseAppMessage(filter, relayed, method, params)?.reason;
  return { policy, filter, refusal };
}

test("the proxy and the relay agree on names, and alone the proxy passes only what needs no relay", async () => {
  const name = fc.stringMatching(/^[ab]{1,3}$/);
  const pattern = fc.oneof(name, fc.stringMatching(/^[ab]{0,2}\*$/));
  const patterns = fc.array(pattern, { maxLength: 4 });
  const rule = fc.constantFrom({}, {}, { deny: true }, { approval: true }, { limit: "1/minute" });
  const rules = fc.dictionary(pattern, rule, { maxKeys: 5 });
  const who = { subject: "ann", claims: {}, actor: "app", app: "a" };
  await fc.assert(
    fc.asyncProperty(rules, patterns, patterns, name, async (tools, resources, listed, name) => {
      const { policy, refusal } = setUp({ tools, resources }, { tools: listed, resources: listed });
      const compiled = await compilePolicy(policy);
      const relay = decideToolCall(compiled, who, "u", { name, visibility: ["app"], annotations: {} }, () => ({}));
      expect(!refusal("tools/call", { name }, true)).toBe(relay.allow);
      expect(!refusal("tools/call", { name })).toBe(relay.allow && !relay.approval && relay.limits.length === 0);
      expect(!refusal("resources/read", { uri: name })).toBe(decideResource(compiled, who, "u", name).allow);
    }),
    { seed: 4, numRuns: 500 },
  );
});

test.each([{ when: "true" }, { limit: "1/day" }, { approval: true }, { pin: `sha256-${"A".repeat(43)}=` }])(
  "a tool under %o needs the signed URL",
  (rule) => {
    const { refusal } = setUp({ tools: { "*": {}, "pay*": rule } }, { tools: ["*"] });
    expect(refusal("tools/call", { name: "payout" })).toBe("tool_not_allowed");
    expect(refusal("tools/call", { name: "payout" }, true)).toBeUndefined();
    expect(refusal("tools/call", { name: "look" })).toBeUndefined();
  },
);

test("a wildcard in requests opens no tool, resource or function", () => {
  const { refusal } = setUp({ tools: { "*": {} }, resources: ["*"] }, { requests: ["*"] });
  expect(refusal("tools/call", { name: "x" })).toBe("tool_not_allowed");
  expect(refusal("resources/read", { uri: "x://y" })).toBe("resource_not_allowed");
  expect(refusal("resources/subscribe", { uri: "x://y" })).toBe("resource_not_allowed");
  expect(refusal("ui/requests/function-call", { call: "x" })).toBe("function_not_allowed");
  expect(refusal("resources/list")).toBeUndefined();
});

test("a URI cannot climb out of its pattern, and a name must be text", () => {
  const { refusal } = setUp({ tools: { "*": {} }, resources: ["*"] }, { tools: ["*"], resources: ["crm://reports/*"] });
  expect(refusal("resources/read", { uri: "crm://reports/%2e%2e/payroll" })).toBe("resource_not_allowed");
  expect(refusal("tools/call", { name: ["x"] })).toBe("tool_not_allowed");
  expect(refusal("tools/call")).toBe("tool_not_allowed");
});
