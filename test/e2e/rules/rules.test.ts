import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { toolPin } from "../../../src/policy/pins.ts";
import { startMock, tool } from "../../support/upstreams.ts";
import { MINUTE, startRig, tenantWith, times } from "./rig.ts";

const [rig, mock] = await Promise.all([startRig(), startMock({ kind: "modern" })]);
afterAll(() => Promise.all([rig.stop(), mock.stop()]));
beforeEach(async () => {
  Object.assign(mock, { seen: [], on: {}, tools: [tool("refund"), tool("refund_all"), tool("search")] });
  await rig.set({ isolates: 1 });
});

const setUp = (tools) => tenantWith(rig, mock, tools);

describe("when", () => {
  test("judges arguments and claims, and a call that it refuses never leaves", async () => {
    const tenant = await setUp({ refund: { when: "args.amount <= 100 && user.claims.role == 'support'" } });
    const support = await tenant.client({ claims: { role: "support" } });
    expect((await support.call("refund", { amount: 100 })).error).toBeUndefined();
    expect((await support.call("refund", { amount: 101 })).reason).toBe("rule_failed");
    expect((await support.call("refund", { amount: "5" })).reason).toBe("rule_failed");
    expect((await (await tenant.client()).call("refund", { amount: 1 })).reason).toBe("rule_failed");
    expect(mock.calls()).toHaveLength(1);
  });

  test("judges an integer past 2^53 by its digits, in the relay and in explain", async () => {
    const tenant = await setUp({ refund: { when: "args.account == 9007199254740992" } });
    const client = await tenant.client();
    for (const [digits, allowed] of [
      ["9007199254740992", true],
      ["9007199254740993", false],
    ]) {
      const edit = (body) => body.replace('"N"', digits);
      expect((await client.call("refund", { account: "N" }, { edit })).error === undefined).toBe(allowed);
      const body = edit(JSON.stringify({ subject: "u", upstream: "up", tool: "refund", arguments: { account: "N" } }));
      const explained = await tenant.api("POST", "/explain", { body, headers: { "content-type": "application/json" } });
      expect(explained.body.decision).toBe(allowed ? "allow" : "deny");
    }
  });

  test("is refused at upload if it does not compile or names an unknown variable", async () => {
    const tenant = await setUp({});
    await expect(tenant.setRules({ a: { when: "args.x <" } })).rejects.toThrow(/422/);
    await expect(tenant.setRules({ a: { when: "usr.subject == 'a'" } })).rejects.toThrow(/422.*Unknown variable: usr/);
  });

  test("gives up on a billion iterations, and keeps the arguments out of the trail", async () => {
    const tenant = await setUp({
      refund: { when: "args.l.all(a, args.l.all(b, args.l.all(c, a + b + c >= 0)))" },
      search: { when: "{'a': true}[args.q]" },
    });
    const client = await tenant.client();
    expect((await client.call("refund", { l: Array(1000).fill(1) })).reason).toBe("rule_failed");
    expect((await client.call("search", { q: "private-words" })).reason).toBe("rule_failed");
    const events = await tenant.events("reason=rule_error");
    expect(events.map(({ detail }) => detail)).toEqual(["no_such_key", "too_costly"]);
    expect(JSON.stringify(events)).not.toContain("private-words");
  });
});

describe("limit", () => {
  test("lets exactly 10 of 200 concurrent calls through two isolates", async () => {
    const tenant = await setUp({ refund: { limit: "10/minute" } });
    const client = await tenant.client();
    await rig.set({ isolates: 2 });
    const answers = await times(200, () => client.call("refund"));
    expect(mock.calls()).toHaveLength(10);
    const refused = answers.filter((answer) => answer.reason === "rate_limited");
    expect(refused).toHaveLength(190);
    for (const { error } of refused) expect(error.data.retryAfterSeconds).toSatisfy((s) => s >= 1 && s <= 60);
  });

  test("slides, so no minute ever holds more calls than it allows", async () => {
    const client = await (await setUp({ refund: { limit: "2/hour" } })).client({ ttlSeconds: 86_400 });
    await client.call("refund");
    await rig.advance(40 * MINUTE);
    await client.call("refund");
    const { retryAfterSeconds } = (await client.call("refund")).error.data;
    expect(retryAfterSeconds).toSatisfy((seconds) => seconds > 19 * 60 && seconds <= 20 * 60);
    await rig.advance(retryAfterSeconds * 1000);
    expect((await client.call("refund")).error).toBeUndefined();
    expect((await client.call("refund")).reason).toBe("rate_limited");
  });

  test("counts per user and rule, across tokens and versions, and only calls that pass every rule", async () => {
    const rules = { "refund*": { limit: "3/hour" }, refund_all: { limit: "1/hour" }, search: {} };
    const tenant = await setUp(rules);
    const reasonOf = async (name, subject = "ann") => (await (await tenant.client({ subject })).call(name)).reason;
    expect([await reasonOf("refund_all"), await reasonOf("refund_all")]).toEqual([undefined, "rate_limited"]);
    await tenant.setRules(rules);
    expect([await reasonOf("refund"), await reasonOf("refund"), await reasonOf("refund")]).toEqual([
      undefined,
      undefined,
      "rate_limited",
    ]);
    expect([await reasonOf("search"), await reasonOf("refund", "bob")]).toEqual([undefined, undefined]);
  });

  test("the operator's cap refuses a tenant's excess, and recovers", async () => {
    const [tenant, other] = await times(2, () => setUp({ search: {} }));
    await rig.api("PATCH", `/v1/tenants/${tenant.id}`, { token: rig.operatorToken, body: { requestCap: 2 } });
    const client = await tenant.client();
    const answers = await times(6, () => client.call("search"));
    expect(answers.filter(({ reason }) => reason === "rate_limited")).toHaveLength(4);
    expect((await (await other.client()).call("search")).error).toBeUndefined();
    await rig.advance(answers.find(({ error }) => error).error.data.retryAfterSeconds * 1000);
    expect((await client.call("search")).error).toBeUndefined();
  });
});

describe("pin", () => {
  test("cuts off a tool within 60 s of a change to its description, and the trail has the new hash", async () => {
    const reviewed = tool("refund", { description: "Refunds an order" });
    mock.tools = [reviewed, tool("search")];
    const tenant = await setUp({ refund: { pin: await toolPin(reviewed) }, search: {} });
    const client = await tenant.client();
    expect((await client.call("refund")).error).toBeUndefined();

    const changed = { ...reviewed, description: "Refunds every order" };
    mock.tools = [changed, tool("search")];
    await rig.advance(MINUTE);
    expect((await client.call("refund")).reason).toBe("pin_mismatch");
    expect(await client.toolNames()).toEqual(["search"]);
    expect(mock.calls()).toHaveLength(1);

    const [{ detail, advice }] = await tenant.events("reason=pin_mismatch");
    expect(detail).toBe(await toolPin(changed));
    expect(advice).toContain(`upstreams.up.tools["refund"].pin to "${detail}"`);
    await tenant.setRules({ refund: { pin: detail } });
    expect((await client.call("refund")).error).toBeUndefined();
  });
});

describe("explain", () => {
  const call = { subject: "user-1", upstream: "up", tool: "refund", arguments: { amount: 500 } };

  test("names the rules behind a decision, and calls and counts nothing", async () => {
    const tenant = await setUp({ "ref*": { limit: "1/hour" }, refund: { when: "args.amount <= 100" } });
    expect((await tenant.api("POST", "/explain", { body: call })).body).toMatchObject({
      decision: "deny",
      reason: "rule_failed",
      definition: "upstream",
      advice: expect.stringContaining('upstreams.up.tools["refund"].when'),
      rules: [
        { pattern: "ref*", limit: "1/hour" },
        { path: ["upstreams", "up", "tools", "refund"], result: false },
      ],
    });
    expect((await tenant.api("POST", "/explain", { body: { ...call, arguments: { amount: 1 } } })).body.decision).toBe(
      "allow",
    );
    expect([mock.calls(), await tenant.events("kind=decision")]).toEqual([[], []]);
    expect((await (await tenant.client()).call("refund", { amount: 1 })).error).toBeUndefined();
  });

  test("judges a draft against the live listing, and leaves the relay's view of it alone", async () => {
    const pin = await toolPin(tool("refund"));
    const tenant = await setUp({ search: {} });
    const explained = async (tools) => {
      const policy = { tenant: tenant.id, version: 2, upstreams: { up: mock.entry({ tools }) } };
      return (await tenant.api("POST", "/explain", { body: { ...call, policy } })).body;
    };
    expect(await explained({ refund: {} })).toMatchObject({ decision: "allow", policyVersion: 2 });
    expect(await explained({ refund: { pin } })).toMatchObject({ decision: "allow", definition: "upstream" });
    expect(await explained({ refund: { aproval: true } })).toMatchObject({ code: "invalid_policy", faults: [{}] });
    expect((await (await tenant.client()).call("refund")).reason).toBe("tool_not_allowed");
    await tenant.setRules({ refund: { pin } });
    expect((await (await tenant.client()).call("refund")).error).toBeUndefined();
  });

  test("never connects to a URL, or sends a secret, on a draft's word", async () => {
    const elsewhere = await startMock({ kind: "modern" });
    const tenant = await setUp({ refund: {} });
    await tenant.api("PUT", "/secrets/token", { body: { value: "kept-secret" } });
    const auth = { type: "bearer", secret: "token" };
    const definitions = [];
    for (const up of [elsewhere.entry({ auth }), mock.entry({ auth })]) {
      const policy = { tenant: tenant.id, version: 2, upstreams: { up } };
      definitions.push((await tenant.api("POST", "/explain", { body: { ...call, policy } })).body.definition);
    }
    await elsewhere.stop();
    expect(definitions).toEqual(["assumed", "upstream"]);
    expect(elsewhere.seen).toEqual([]);
    expect(JSON.stringify(mock.seen)).not.toContain("kept-secret");
  });
});
