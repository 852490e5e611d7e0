import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { startMock, textResult, tool } from "../../support/upstreams.ts";
import { MINUTE, startRig, tenantWith, times } from "./rig.ts";

const [rig, mock] = await Promise.all([startRig(), startMock({ kind: "modern" })]);
afterAll(() => Promise.all([rig.stop(), mock.stop()]));
beforeEach(async () => {
  Object.assign(mock, { seen: [], on: {}, tools: [tool("refund"), tool("refund_all")] });
  await rig.set({ isolates: 1 });
});

const setUp = (tools, more) => tenantWith(rig, mock, tools, more);
const approvalOf = (answer) => answer.error.data.approvalId;
const APPS = { apps: { one: { upstream: "up", tools: ["*"] }, two: { upstream: "up", tools: ["*"] } } };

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

  test("is no longer awaited by a revoked token, and its answer is kept from a revoked key", async () => {
    const tenant = await setUp({ refund: { approval: true } });
    const token = await tenant.token();
    const id = approvalOf(await tenant.clientWith(token).call("refund"));
    const key = (await tenant.api("POST", "/keys", { body: { name: "desk", scopes: ["approvals"] } })).body;
    const wait = (seconds, token) => tenant.api("GET", `/approvals/${id}?wait=${seconds}`, { token });
    const [byToken, byKey] = [wait(60, token), wait(60, key.apiKey)];
    await wait(0.2, token);

    await tenant.api("POST", "/revocations", { body: { subject: "user-1" } });
    expect((await byToken).status).toBe(401);
    await tenant.api("DELETE", `/keys/${key.id}`);
    await tenant.answer(id, true);
    expect((await byKey).status).toBe(401);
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
