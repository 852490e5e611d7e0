import * as fc from "fast-check";
import { expect, test } from "vitest";
import { diffPolicies } from "../../../src/policy/diff.ts";
import { explain } from "../../../src/policy/explain.ts";
import {
  condition,
  randomCall,
  randomPolicy,
  SEED,
  TOOLS,
  toolPattern,
  WRONG_PIN,
} from "../../support/random-policies.ts";
import { compiled, parsed, withUpstream } from "./compiled.ts";

const calls = await fc.sample(randomCall, { seed: SEED, numRuns: 150 });

/** For each call: 0 if it is refused, 1 if it can be approved, 2 if it passes. */
async function access(fields) {
  const policy = await compiled(fields);
  const levels = { allowed: 2, approval_required: 1 };
  const withDefinition = (call) => ({ ...call, definition: TOOLS.find(({ name }) => name === call.tool) });
  return Promise.all(calls.map(async (call) => levels[(await explain(policy, withDefinition(call))).reason] ?? 0));
}

async function compare(before, after) {
  const [was, now] = await Promise.all([access(before), access(after)]);
  return { gained: calls.filter((_, n) => now[n] > was[n]), lost: calls.filter((_, n) => now[n] < was[n]) };
}

const edited = (policy, edit) => {
  const copy = structuredClone(policy);
  edit(copy.upstreams.up, copy.apps);
  return copy;
};

const restriction = fc.oneof(
  toolPattern.map((pattern) => (up) => Object.assign(up.tools, { [pattern]: { ...up.tools[pattern], deny: true } })),
  fc
    .tuple(
      fc.nat(),
      fc.oneof(
        fc.constantFrom({ approval: true }, { pin: WRONG_PIN }),
        condition.map((when) => ({ when })),
      ),
    )
    .map(([n, more]) => (up) => {
      const rules = Object.values(up.tools);
      const rule = rules[n % rules.length];
      Object.assign(rule, more, more.when && rule.when && { when: `(${rule.when}) && (${more.when})` });
    }),
  // A narrower rule, under one that lists the tools already.
  fc.tuple(fc.nat(), condition).map(([n, when]) => (up) => {
    const prefixes = Object.keys(up.tools).filter((pattern) => pattern.endsWith("*"));
    const covered = TOOLS.filter(({ name }) => prefixes.some((prefix) => name.startsWith(prefix.slice(0, -1))));
    if (covered.length > 0) up.tools[covered[n % covered.length].name] ??= { when };
  }),
  fc.constant((up) => Object.assign(up, { requireVisibility: true })),
  fc.constantFrom("resources", "prompts").map((list) => (up) => up[list].pop()),
  fc.constantFrom("tools", "resources", "requests").map((list) => (_up, apps) => apps.one[list].pop()),
);

test("adding a restriction never allows more", async () => {
  let effective = 0;
  const monotonic = fc.asyncProperty(randomPolicy(), restriction, async (policy, restrict) => {
    const { gained, lost } = await compare(policy, edited(policy, restrict));
    expect(gained).toEqual([]);
    if (lost.length > 0) effective++;
  });
  await fc.assert(monotonic, { seed: SEED, numRuns: 200 });
  expect(effective).toBeGreaterThan(50);
});

test("a change that allows more is always marked as widening", async () => {
  let widened = 0;
  const mutation = fc.oneof(
    toolPattern.map((pattern) => (other) => (up) => {
      if (other.upstreams.up.tools[pattern]) up.tools[pattern] = other.upstreams.up.tools[pattern];
      else delete up.tools[pattern];
    }),
    fc
      .constantFrom("tools", "resources", "prompts", "requireVisibility")
      .map((field) => (other) => (up) => Object.assign(up, { [field]: other.upstreams.up[field] })),
    fc
      .constantFrom("ui", "tools", "resources", "requests")
      .map((field) => (other) => (_up, apps) => Object.assign(apps.two, { [field]: other.apps.two[field] })),
    fc.constant(() => (_up, apps) => delete apps.two),
  );
  const marked = fc.asyncProperty(randomPolicy(), randomPolicy(), mutation, async (policy, other, mutate) => {
    const next = edited(policy, mutate(other));
    if ((await compare(policy, next)).gained.length === 0) return;
    widened++;
    expect(diffPolicies(parsed(policy), parsed(next)).some(({ widens }) => widens)).toBe(true);
  });
  await fc.assert(marked, { seed: SEED, numRuns: 200 });
  expect(widened).toBeGreaterThan(30);
});

const tools = (rules) => withUpstream({ tools: rules });
const app = (fields) => ({ apps: { a: fields } });
const OTHER_PIN = WRONG_PIN.replace("A", "B");

test.for([
  ["a new tool", tools({}), tools({ a: { approval: true } }), true],
  ["a new denial", tools({}), tools({ a: { deny: true } }), false],
  ["a narrower rule", tools({ "a*": {} }), tools({ "a*": {}, ab: { approval: true } }), false],
  ["a dropped rule under a wider one", tools({ "*": {}, a: { limit: "1/day" } }), tools({ "*": {} }), true],
  ["a dropped rule that listed its tool", tools({ a: { approval: true } }), tools({}), false],
  ["a lower limit", tools({ a: { limit: "5/minute" } }), tools({ a: { limit: "5/hour" } }), false],
  ["a larger burst", tools({ a: { limit: "1/second" } }), tools({ a: { limit: "10/minute" } }), true],
  ["another URL", withUpstream({}), withUpstream({ url: "https://other.example.com" }), true],
  ["the first pin", app({}), app({ pins: [WRONG_PIN] }), false],
  ["a second pin", app({ pins: [WRONG_PIN] }), app({ pins: [WRONG_PIN, OTHER_PIN] }), true],
  ["the last pin dropped", app({ pins: [WRONG_PIN] }), app({}), true],
  ["a grant", app({}), app({ grants: ["eval"] }), true],
  ["a first expiry", {}, { exp: 5 }, false],
  ["no more expiry", { exp: 5 }, {}, true],
])("%s", ([, before, after, widens]) => {
  expect(diffPolicies(parsed(before), parsed(after))).toMatchObject([{ widens }]);
});

test("a list changes by elements, and order, defaults and the version are no change", () => {
  const before = parsed(withUpstream({ prompts: ["a", "b", "c"] }));
  const after = parsed(withUpstream({ prompts: ["d", "b", "a"], requireVisibility: false }, { version: 2 }));
  const path = ["upstreams", "up", "prompts"];
  expect(diffPolicies(before, after)).toEqual([
    { path, before: "c", widens: false },
    { path, after: "d", widens: true },
  ]);
});
