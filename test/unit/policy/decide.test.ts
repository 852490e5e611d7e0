import { Environment } from "@marcbachmann/cel-js";
import * as fc from "fast-check";
import { RE2JS } from "re2js";
import { describe, expect, test, vi } from "vitest";
import { conditionChecker, judgeConditions } from "../../../src/policy/cel/condition.ts";
import { decideMethod, decideResource, decideUpstream, findApp } from "../../../src/policy/decide.ts";
import { explain } from "../../../src/policy/explain.ts";
import { indexPatterns } from "../../../src/policy/pattern-index.ts";
import { matchesPattern } from "../../../src/policy/patterns.ts";
import { htmlPin, toolPin } from "../../../src/policy/pins.ts";
import { advice, REASON_NAMES } from "../../../src/policy/reasons.ts";
import { SEED } from "../../support/random-policies.ts";
import { compiled, withUpstream } from "./compiled.ts";

const model = { subject: "ann", claims: {}, actor: "model" };
const viewer = { ...model, actor: "app", app: "viewer" };

test("the index finds exactly the patterns that match", async () => {
  const name = fc.string({ unit: fc.constantFrom("a", "b"), maxLength: 4 });
  const patterns = fc.uniqueArray(fc.tuple(name, fc.constantFrom("", "*")).map((parts) => parts.join("")));
  const same = fc.property(patterns, name, (list, text) => {
    expect(indexPatterns(list).matching(text).sort()).toEqual(list.filter((one) => matchesPattern([one], text)).sort());
  });
  await fc.assert(same, { seed: SEED, numRuns: 500 });
});

describe("tools", () => {
  const reasonOf = async (upstream, call) => {
    const policy = await compiled(withUpstream(upstream, { apps: { viewer: { upstream: "up", tools: ["t*"] } } }));
    return (await explain(policy, { subject: "ann", upstream: "up", tool: "t", ...call })).reason;
  };

  test.for([
    [undefined, false, ["model", "host", "app"]],
    [undefined, true, ["model", "host"]],
    [["model"], false, ["model", "host"]],
    [["app"], true, ["host", "app"]],
    [[], false, []],
    ["app", false, []],
  ])("visibility %j, with requireVisibility %j, admits %j", async ([visibility, requireVisibility, admitted]) => {
    for (const actor of ["model", "host", "app"]) {
      const call = { actor, app: "viewer", definition: { _meta: { ui: { visibility } } } };
      expect((await reasonOf({ tools: { t: {} }, requireVisibility }, call)) === "allowed", actor).toBe(
        admitted.includes(actor),
      );
    }
  });

  test("every matching rule applies, so a narrower one cannot loosen", async () => {
    expect(await reasonOf({ tools: { "*": { deny: true }, t: {} } })).toBe("tool_denied");
    expect(await reasonOf({ tools: { "*": { when: "false" }, t: { when: "true" } } })).toBe("rule_failed");
    expect(await reasonOf({ tools: { "t*": { approval: true }, t: { approval: false } } })).toBe("approval_required");
  });

  test("an app gets what both its list and the upstream's rules allow", async () => {
    expect(await reasonOf({ tools: { "*": {} } }, { app: "viewer", tool: "u" })).toBe("tool_not_in_app");
    expect(await reasonOf({ tools: { u: {} } }, { app: "viewer" })).toBe("tool_not_allowed");
    expect(await reasonOf({ tools: { "*": {} } }, { app: "removed" })).toBe("upstream_not_in_app");
  });

  test("a broken pin does not give a hidden tool away", async () => {
    const definition = { _meta: { ui: { visibility: ["app"] } } };
    expect(await reasonOf({ tools: { t: { pin: await htmlPin("") } } }, { definition })).toBe("tool_not_visible");
  });

  test.for(["constructor", "__proto__", "toString"])("%s is a name like any other", async (name) => {
    expect(await reasonOf({ tools: { t: {} } }, { tool: name })).toBe("tool_not_allowed");
    expect(await reasonOf({ tools: { t: {} } }, { upstream: name })).toBe("upstream_not_allowed");
  });
});

test("a token's list of upstreams, and an app's requests, only narrow", async () => {
  const policy = await compiled(
    withUpstream({ methods: ["x/*"] }, { apps: { viewer: { upstream: "up", requests: ["x/a", "y"] } } }),
  );
  expect(decideUpstream(policy, { ...model, upstreams: [] }, "up").reason).toBe("upstream_not_in_token");
  expect(["x/a", "x/b", "y"].map((method) => decideMethod(policy, viewer, "up", method).allow)).toEqual([
    true,
    false,
    false,
  ]);
});

describe("resources", () => {
  const apps = { viewer: { upstream: "up", ui: ["ui://crm/*"] }, admin: { upstream: "up", ui: ["ui://crm/admin/*"] } };
  const policy = () => compiled(withUpstream({ resources: ["file:///pub/*", "file:///a/../b", "ui://*"] }, { apps }));

  const escapes = [
    "../x",
    "a/..",
    "./x",
    "%2e%2e/x",
    ".%2E%2fx",
    "%252e%252e/x",
    "%25252525252e",
    "..\\x",
    "..%5cx",
    ".\t./x",
    "..%00/x",
    "..;/x",
    "..?q",
    ".. ",
  ];
  test.for(escapes)("no wildcard covers %j", async (path) => {
    expect(decideResource(await policy(), model, "up", `file:///pub/${path}`).reason).toBe("resource_uri_unsafe");
  });

  test.for(["pub/a..b", "pub/.env", "pub/a%20b", "pub/a%2Fb", "pub/100%", "pub/é", "a/../b"])(
    "%j is allowed",
    async (path) => {
      expect(decideResource(await policy(), model, "up", `file:///${path}`).allow).toBe(true);
    },
  );

  test("the longest ui pattern governs, and a view reads only its own entry's", async () => {
    const uris = ["ui://crm/list", "ui://crm/admin/users", "ui://crm/x/../admin/users", "ui://other"];
    const made = await policy();
    expect(uris.map((uri) => findApp(made, "up", uri))).toEqual(["viewer", "admin", undefined, undefined]);
    expect(uris.map((uri) => decideResource(made, viewer, "up", uri).allow)).toEqual([true, false, false, false]);
  });
});

test("pins are SHA-256 over UTF-8, and over RFC 8785 for a tool", async () => {
  expect(await htmlPin("abc")).toBe("sha256-ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
  expect(await toolPin({ name: "é", inputSchema: { b: 1.0, a: 1e21 } })).toBe(
    await htmlPin('{"inputSchema":{"a":1e+21,"b":1},"name":"é"}'),
  );
});

test("every reason has advice, also where little is known", () => {
  for (const reason of REASON_NAMES) expect(advice({ reason }), reason).toMatch(/^(?!.*undefined).{20,}$/);
  expect(advice({ reason: "constructor" })).toBe("");
});

describe("conditions", () => {
  const variables = (args) => ({
    args,
    user: { subject: "ann", issuer: "", claims: { roles: ["a", "b"] } },
    actor: "model",
    app: "",
    tool: {
      name: "t",
      annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: false, openWorldHint: true },
    },
  });
  const judge = (source, args = {}) => {
    expect(conditionChecker()(source)).toBeUndefined();
    const result = judgeConditions(variables(args))(source);
    return result.code ?? result;
  };

  test("metering changes no result of the library's", async () => {
    const args = { n: 3, s: "a'b", l: [1, 2, 3], m: { k: null } };
    const plain = new Environment({
      unlistedVariablesAreDyn: true,
      homogeneousAggregateLiterals: false,
      enableOptionalTypes: true,
    });
    const { expression } = fc.letrec((tie) => {
      const e = tie("expression");
      const form = (write) => fc.tuple(e, e, e).map((parts) => `dyn(${write(...parts)})`);
      const operator = fc.constantFrom("+", "-", "*", "/", "<", ">=", "==", "!=", "in", "&&", "||");
      const leaves = [
        "args.n",
        "args.s",
        "args.l",
        "args.m",
        "args.none",
        "dyn(1)",
        "dyn(-2.0)",
        "dyn(true)",
        "dyn(false)",
        `dyn("a'\\x62")`,
        "dyn(has(args.m.k))",
        "dyn(args.?none.orValue(1))",
      ];
      return {
        expression: fc.oneof(
          { maxDepth: 3 },
          fc.constantFrom(...leaves),
          fc.tuple(e, operator, e, operator, e).map((parts) => `dyn(${parts.join(" ")})`),
          fc.tuple(e, operator, e).map((parts) => `dyn(${parts.join(" ")})`),
          ...[
            (a, b, c) => `${a} ? ${b} : ${c}`,
            (a) => `!${a}`,
            (a) => `-${a}`,
            (a, b) => `[${a}, ${b}][1]`,
            (a) => `{'k': ${a}}.k`,
          ].map(form),
          ...[
            (a) => `size(${a})`,
            (a, b) => `${a}.contains(${b})`,
            (a, b) => `${a}.exists(x, x == ${b})`,
            (a) => `args.l.map(x, ${a})`,
            (a) => `cel.bind(v, ${a}, [v, v])`,
          ].map(form),
        ),
      };
    });
    const outcomes = new Set();
    const same = fc.property(expression, expression, (a, b) => {
      const source = `${a} == ${a} && ${b} != dyn(1) && ${a} != dyn(false)`;
      fc.pre(conditionChecker()(source) === undefined);
      let expected: unknown;
      try {
        expected = plain.evaluate(source, { args });
      } catch (error) {
        expected = error.code;
      }
      outcomes.add(expected);
      expect(judge(source, args)).toBe(expected);
    });
    await fc.assert(same, { seed: SEED, numRuns: 400 });
    expect([...outcomes]).toEqual(expect.arrayContaining([true, false, "no_such_key"]));
  });

  test.for([
    "args.n == 3 && args.n in [1, 3] && args.n < 3.5 && int(args.n) % 2 == 1",
    "'b' in user.claims.roles && user.subject == 'ann' && actor == 'model' && app == ''",
    "tool.annotations.readOnlyHint && tool.name == 't'",
    "args.mail.matches('(?i)@example\\\\.com$') && !args.mail.matches('^$')",
    "args.constructor == 1 && args['__proto__'] == 2 && !has(args.toString)",
    "args.big > 9007199254740992",
    "args.items.all(item, item.quantity < 10)",
    "!args.text.contains('secret')",
    "size(args.text) == 1000000",
  ])("%s holds", (source) => {
    const args = {
      ...JSON.parse('{"constructor": 1, "__proto__": 2}'),
      n: 3,
      mail: "A@EXAMPLE.com",
      big: 9007199254740993n,
    };
    expect(judge(source, { ...args, items: Array(10_000).fill({ quantity: 1 }), text: "a".repeat(1_000_000) })).toBe(
      true,
    );
  });

  test("a pattern that backtracking would never finish is simply false", () => {
    expect(judge("args.s.matches('^(a+)+$')", { s: `${"a".repeat(5000)}!` })).toBe(false);
  });

  test.for([
    "args.l.all(a, args.l.all(b, args.l.all(c, true)))",
    "args.l.all(a, args.l.all(b, true)) || true",
    "args.l.all(a, a in args.l)",
    "args.l.all(a, a)",
    "args.l.all(a, args.?l.orValue([]) != [a])",
    "args.l.all(a, a.missing || true)",
    "args.l.exists(a, args.s.upperAscii() == '')",
    "args.l.map(a, string(a)).join(args.s) != ''",
    "args.s.lastIndexOf(args.s) > 0",
    "args.s.matches('[ab]{500}c')",
    "duration(args.digits) > duration('1s')",
    "args.l.all(a, timestamp(0).getHours('Asia/Tokyo') > 0)",
    `${"cel.bind(args, [args, args, args, args, args, args, args, args], ".repeat(12)}args == args${")".repeat(12)}`,
  ])("%s is too costly", (source) => {
    expect(judge(source, { l: Array(5000).fill(1), s: "a".repeat(100_000), digits: "1".repeat(1000) })).toBe(
      "too_costly",
    );
  });

  test("the conditions of one call share a budget, and the next call has its own", () => {
    const source = "args.l.all(a, a > 0)";
    const call = variables({ l: Array(20_000).fill(1) });
    const first = judgeConditions(call);
    expect(Array.from({ length: 5 }, () => first(source)).at(-1)).toMatchObject({ code: "too_costly" });
    expect(judgeConditions(call)(source)).toBe(true);
  });

  test("a result that is not a boolean denies", () => {
    expect(judge("args.s", { s: "true" })).toBe("not_a_boolean");
  });

  test.for([
    ["args.n <", /character/],
    ["size(args.l)", /boolean/],
    ["user.subjct == ''", /subjct/],
    ["args.s.matches(args.p)", /literal/],
    ["args.s.matches('(?=a)')", /regexp/],
    ["args.s.matches('a{1000}b{1000}c{1000}')", /instructions/],
    ["bytes(args.s).json().a", /json/],
    ["args.s.matches('(?i)[a-𞥃]')", /past ASCII/],
    ["_step(true)", /overload/],
    [`${"(".repeat(100)}true${")".repeat(100)}`, /depth/i],
  ])("%s is refused at upload", ([source, message]) => {
    expect(conditionChecker()(source)).toMatch(message);
  });

  test("the patterns of one policy share a budget", () => {
    const check = conditionChecker();
    const faults = Array.from({ length: 60 }, (_, n) => check(`args.s.matches('a{990}${n}')`));
    expect([faults[0], faults.at(-1)]).toEqual([undefined, expect.stringContaining("in all")]);
  });

  test("a call compiles each pattern once, also when the cache has no room for them all", () => {
    const compile = vi.spyOn(RE2JS, "compile");
    const tests = Array.from({ length: 10 }, (_, n) => `s.matches('b{990}${n}')`);
    const call = judgeConditions(variables({ l: Array(20).fill("") }));
    expect(call(`args.l.exists(s, ${tests.join(" || ")})`)).toBe(false);
    expect(compile).toHaveBeenCalledTimes(10);
    compile.mockRestore();
  });

  test("the longest condition that is accepted also runs", () => {
    expect(judge(`${Array(240).fill("1").join("+")} == 240`)).toBe(true);
  });
});
