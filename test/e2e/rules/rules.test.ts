import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { toolPin } from "../../../src/policy/pins.ts";
import { startMock, textResult, tool } from "../../support/upstreams.ts";
import { MINUTE, startRig, tenantWith, times } from "./rig.ts";

const [rig, mock] = await Promise.all([startRig(), startMock({ kind: "modern" })]);
afterAll(() => Promise.all([rig.stop(), mock.stop()]));
beforeEach(async () => {
  Object.assign(mock, { seen: [], on: {}, tools: [tool("refund"), tool("refund_all"), tool("search")] });
  await rig.set({ isolates: 1 });
});

const setUp = (tools, more) => tenantWith(rig, mock, tools, more);
const approvalOf = (answer) => answer.error.data.approvalId;
const APPS = { apps: { one: { upstream: "up", tools: ["*"] }, two: { upstream: "up", tools: ["*"] } } };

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

describe("approval", () => {
  test("lets exactly one of 50 concurrent uses through two isolates", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const client = await tenant.client();
    await rig.set({ isolates: 2 });
    const asked = await times(10, () => client.call("refund", { amount: 5 }));
    expect(new Set(asked.map(approvalOf)).size).toBe(1);
    const id = approvalOf(asked[0]);
    expect((await tenant.answer(id, true)).body.status).toBe("approved");
    expect(mock.calls()).toHaveLength(0);

    const answers = await times(50, () => client.call("refund", { amount: 5 }));
    expect(mock.calls()).toHaveLength(1);
    expect(answers.filter(({ reason }) => reason === "approval_required")).toHaveLength(49);
    expect((await tenant.api("GET", `/approvals/${id}`)).body.status).toBe("used");
  });

  test("is for one user, tool, app and set of arguments, in any order of keys", async () => {
    const tenant = await setUp({ "refund*": { approval: true } }, APPS);
    const viewOf = async (app, subject = "user-1") =>
      tenant.clientWith((await tenant.view(tenant.apiKey, { app, subject })).token);
    const client = await viewOf("one");
    const digits = (text) => ({ edit: (body) => body.replace('"N"', text) });
    const args = { to: "N", note: { a: 1, b: 2 } };
    const same = digits("9007199254740992");
    const id = approvalOf(await client.call("refund", args, same));
    expect((await tenant.answer(id, true)).body).toMatchObject({
      app: "one",
      argumentsJson: '{"to":9007199254740992,"note":{"a":1,"b":2}}',
    });

    const others = [
      await client.call("refund", args, digits("9007199254740993")),
      await client.call("refund", { ...args, note: { a: 1, b: 3 } }, same),
      await client.call("refund_all", args, same),
      await (await viewOf("two")).call("refund", args, same),
      await (await viewOf("one", "bob")).call("refund", args, same),
    ];
    expect(new Set([id, ...others.map(approvalOf)]).size).toBe(6);
    expect(mock.calls()).toHaveLength(0);
    expect((await client.call("refund", { note: { b: 2, a: 1 }, to: "N" }, same)).error).toBeUndefined();
  });

  test("is given only by an API key or that user's host token", async () => {
    const [tenant, stranger] = await times(2, () => setUp({ refund: { approval: true } }, APPS));
    const id = approvalOf(await (await tenant.client()).call("refund"));
    const host = await tenant.token({ actor: "host" });
    const statusWith = async (token) => (await tenant.answer(id, true, token)).status;
    expect(await statusWith(await tenant.token())).toBe(403);
    expect(await statusWith((await tenant.view(host, { app: "one" })).token)).toBe(403);
    expect(await statusWith(await tenant.token({ actor: "host", subject: "bob" }))).toBe(404);
    expect(await statusWith(await tenant.token({ actor: "host", upstreams: ["other"] }))).toBe(404);
    expect(await statusWith(stranger.apiKey)).toBe(401);
    expect((await stranger.answer(id, true)).status).toBe(404);
    expect((await tenant.answer("apr_made-up", true)).status).toBe(404);
    expect((await tenant.api("GET", `/approvals/${id}`)).body.status).toBe("pending");
    expect(await statusWith(host)).toBe(200);
  });

  test("keeps its first answer, and the trail has that one alone", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const client = await tenant.client();
    const id = approvalOf(await client.call("refund"));
    const answers = await times(10, (index) => tenant.answer(id, index % 2 === 0));
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(5).fill(200), ...Array(5).fill(409)]);
    const changes = (await tenant.events()).filter(({ kind }) => kind.startsWith("approval_"));
    expect(changes).toMatchObject([
      { approvalId: id, subject: "user-1", tool: "refund", by: expect.stringMatching(/^key:/) },
    ]);

    const denied = approvalOf(await client.call("refund", { again: true }));
    await tenant.answer(denied, false);
    expect(approvalOf(await client.call("refund", { again: true }))).not.toBe(denied);
  });

  test("does not take effect if the trail cannot record it", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const id = approvalOf(await (await tenant.client()).call("refund"));
    await rig.set({ faults: Array(100).fill("before") });
    expect((await tenant.answer(id, true)).status).toBe(503);
    await rig.set({ faults: [] });
    expect((await tenant.api("GET", `/approvals/${id}`)).body.status).toBe("pending");
  });

  test("lapses five minutes after it is given, and its arguments are later erased", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const client = await tenant.client();
    const [early, late, unanswered] = await times(3, async (n) =>
      approvalOf(await client.call("refund", { n, note: "held-words" })),
    );
    await Promise.all([tenant.answer(early, true), tenant.answer(late, true)]);
    await rig.advance(4 * MINUTE);
    expect((await client.call("refund", { n: 0, note: "held-words" })).error).toBeUndefined();
    await rig.advance(MINUTE);
    expect((await client.call("refund", { n: 1, note: "held-words" })).reason).toBe("approval_required");
    expect((await tenant.api("GET", `/approvals/${late}`)).body.status).toBe("expired");
    await rig.advance(10 * MINUTE);
    expect((await tenant.answer(unanswered, true)).status).toBe(409);

    expect(await rig.stored("USER")).toContain("held-words");
    await rig.advance(60 * MINUTE);
    await rig.upkeep("USER");
    expect(await rig.stored("USER")).not.toContain("held-words");
  });

  test("can be listed, in pages, and awaited by the agent that asked", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const token = await tenant.token();
    const id = approvalOf(await tenant.clientWith(token).call("refund"));
    const bob = await tenant.client({ subject: "bob" });
    const flood = await times(51, (n) => bob.call("refund", { n }));
    expect(flood.filter(({ reason }) => reason === "rate_limited")).toHaveLength(1);

    const first = (await tenant.api("GET", "/approvals")).body;
    const second = (await tenant.api("GET", `/approvals?cursor=${first.cursor}`)).body;
    expect([first.approvals.length, second.approvals.length, second.cursor]).toEqual([50, 1, undefined]);
    const host = await tenant.token({ actor: "host" });
    expect((await tenant.api("GET", "/approvals", { token: host })).body.approvals).toMatchObject([{ id }]);

    const waiting = tenant.api("GET", `/approvals/${id}?wait=60`, { token });
    expect((await tenant.api("GET", `/approvals/${id}?wait=0.2`, { token })).body.status).toBe("pending");
    await tenant.answer(id, true, host);
    expect((await waiting).body.status).toBe("approved");
    expect((await tenant.api("GET", "/approvals", { token: host })).body.approvals).toEqual([]);
  });

  test("is neither counted while it waits nor spent by a call over its limit", async () => {
    const tenant = await setUp({ refund: { approval: true, limit: "1/minute" } });
    const client = await tenant.client();
    for (const n of [1, 2]) await tenant.answer(approvalOf(await client.call("refund", { n })), true);
    expect((await client.call("refund", { n: 1 })).error).toBeUndefined();
    expect((await client.call("refund", { n: 2 })).reason).toBe("rate_limited");
    await rig.advance(MINUTE);
    expect((await client.call("refund", { n: 2 })).error).toBeUndefined();
  });

  test("refuses arguments too large to hold", async () => {
    const client = await (await setUp({ refund: { approval: true } })).client();
    expect((await client.call("refund", { note: "é".repeat(140_000) })).reason).toBe("approval_too_large");
  });
});

describe("input_required", () => {
  const retry = (client, requestState, args = {}) =>
    client.request("tools/call", { name: "refund", arguments: args, requestState, inputResponses: {} });
  beforeEach(() => {
    const next = { undefined: "first", first: "second" };
    mock.on["tools/call"] = ({ params }) =>
      next[params.requestState]
        ? { resultType: "input_required", requestState: next[params.requestState] }
        : textResult("done");
  });

  test("continues an approved call once per round, with no second approval or count", async () => {
    const tenant = await setUp({ refund: { approval: true, limit: "1/hour" } });
    const client = await tenant.client();
    await tenant.answer(approvalOf(await client.call("refund")), true);
    expect((await client.call("refund")).result.requestState).toBe("first");

    expect((await retry(client, "second")).reason).toBe("rate_limited");
    expect((await retry(client, "first", { amount: 1e6 })).reason).toBe("rate_limited");
    expect((await retry(await tenant.client({ subject: "bob" }), "first")).reason).toBe("approval_required");
    const replays = await times(10, () => retry(client, "first"));
    expect(replays.filter(({ result }) => result?.requestState === "second")).toHaveLength(1);
    expect((await retry(client, "second")).result.content[0].text).toBe("done");
    expect((await retry(client, "second")).reason).toBe("rate_limited");
    expect(mock.calls()).toHaveLength(3);
    expect((await tenant.events("tool=refund&kind=decision&decision=allow")).map(({ reason }) => reason)).toEqual([
      "continued",
      "continued",
      "approved",
    ]);
  });

  test("does not carry a call past an approval rule that came after it", async () => {
    const tenant = await setUp({ refund: { limit: "9/hour" } });
    const client = await tenant.client();
    await client.call("refund");
    await tenant.setRules({ refund: { approval: true } });
    expect((await retry(client, "first")).reason).toBe("approval_required");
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
