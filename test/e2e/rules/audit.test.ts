import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { startMock, tool } from "../../support/upstreams.ts";
import { DAY, MINUTE, startRig, tenantWith, times } from "./rig.ts";

const tools = [tool("a"), tool("b"), tool("ui_only", { _meta: { ui: { visibility: ["app"] } } })];
const [rig, mock] = await Promise.all([startRig(), startMock({ kind: "modern", tools, records: false })]);
afterAll(() => Promise.all([rig.stop(), mock.stop()]));
beforeEach(() => rig.set({ isolates: 1, faults: [], slowPages: false }));

const setUp = (more) => tenantWith(rig, mock, { a: {}, b: { when: "args.ok" }, ui_only: {}, gone: {} }, more);
const requestId = (answer) => answer.headers.get("sallyport-request-id");
const idsOf = (events) => events.map((event) => event.requestId);
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

async function allPages(tenant, query) {
  const events = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await tenant.api("GET", `/audit?${query}${cursor && `&cursor=${cursor}`}`);
    events.push(...body.events);
    cursor = body.cursor;
  }
  return events;
}

test("an event says who did what under which policy, and holds no argument or result", async () => {
  const tenant = await setUp({ apps: { viewer: { upstream: "up", tools: ["a"] } } });
  const view = await tenant.view(tenant.apiKey, { app: "viewer", subject: "ann" });
  const answer = await tenant.clientWith(view.token).call("a", { note: "private-words" });
  expect(answer.text).toContain("private-words");
  expect(await tenant.events(`requestId=${requestId(answer)}`)).toEqual([
    {
      ...{ id: expect.any(String), time: expect.stringMatching(/^\d{4}-.*Z$/), durationMs: expect.any(Number) },
      ...{ kind: "decision", tenant: tenant.id, requestId: requestId(answer), subject: "ann", actor: "app" },
      ...{ app: "viewer", upstream: "up", method: "tools/call", tool: "a", decision: "allow", reason: "allowed" },
      ...{ policyVersion: 1, outcome: expect.toBeOneOf([200, "ok"]) },
    },
  ]);
});

test("hidden, missing and unlisted tools look the same to the caller, and differ in the trail", async () => {
  const tenant = await setUp();
  const client = await tenant.client();
  const errors = [];
  for (const name of ["ui_only", "gone", "other"]) errors.push((await client.call(name)).error);
  expect(errors).toEqual(Array(3).fill(errors[0]));
  expect(errors[0].data).toEqual({ reason: "tool_not_allowed" });
  const events = await tenant.events("decision=deny&order=asc");
  expect(events.map(({ reason }) => reason)).toEqual(["tool_not_visible", "tool_unlisted", "tool_not_allowed"]);
  expect(events[2].advice).toBe('Add "other": {} to upstreams.up.tools.');
});

test("changes are in the trail, in order with the calls around them, without secrets", async () => {
  const tenant = await setUp();
  await (await tenant.client()).call("a");
  await tenant.api("PUT", "/secrets/crm", { body: { value: "kept-secret" } });
  await tenant.api("POST", "/keys", { body: { name: "ci", scopes: ["policy"] } });
  await tenant.setRules({});
  const events = await tenant.events("order=asc");
  expect(events.map(({ kind }) => kind)).toEqual([
    "tenant_created",
    "policy_published",
    "decision",
    "secret_set",
    "key_created",
    "policy_published",
  ]);
  expect(events.at(-1)).toMatchObject({
    policyVersion: 2,
    by: expect.stringMatching(/^key:/),
    subject: null,
    tool: null,
  });
  expect(JSON.stringify(events)).not.toContain("kept-secret");
});

test("a change that the trail cannot record does not happen", async () => {
  const tenant = await setUp();
  await rig.set({ faults: Array(100).fill("before") });
  await expect(tenant.setRules({})).rejects.toThrow(/503/);
  expect((await tenant.api("GET", "/policy")).body.version).toBe(1);
});

test("every filter, order and page size gives what the export holds, and so do the counts", async () => {
  const tenant = await setUp();
  const clients = await times(3, (n) => tenant.client({ subject: `user "${n}"` }));
  // Several blocks of events, stored in uneven batches.
  for (const size of [1, 130, 200, 7, 162]) {
    await times(size, (n) => clients[n % 3].call(n % 50 === 0 ? "a" : n % 7 === 0 ? "b" : "no"));
    await tenant.events("limit=1");
  }
  const exported = await tenant.api("GET", "/audit/export?kind=decision");
  expect(exported.headers.get("content-type")).toBe("application/x-ndjson");
  const all = exported.body
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(idsOf(all)).size).toBe(500);

  const [since, until] = [all[100].time, all[400].time];
  const subject = 'user "1"';
  const selections = [
    {},
    { subject },
    { tool: "a" },
    { subject, tool: "b", reason: "rule_error" },
    { decision: "allow", tool: "no" },
    { requestId: all[450].requestId },
    { since, until, tool: "b" },
  ];
  for (const selection of selections) {
    const { since: from = "", until: to = "9", ...filters } = selection;
    const expected = all.filter(
      (event) =>
        event.time >= from &&
        event.time < to &&
        Object.entries(filters).every(([field, value]) => event[field] === value),
    );
    const query = new URLSearchParams({ kind: "decision", ...selection });
    expect(await allPages(tenant, `${query}&order=asc&limit=127`)).toEqual(expected);
    expect(await allPages(tenant, `${query}&limit=64`)).toEqual(expected.toReversed());
  }
  expect(await tenant.events(`order=asc&cursor=${all.at(-3).id}`)).toEqual(all.slice(-2));

  for (const interval of ["minute", "hour", "day"]) {
    const { counts } = (await tenant.api("GET", `/audit/counts?interval=${interval}`)).body;
    const total = (name, field) => counts.reduce((sum, count) => sum + (count.tool === name ? count[field] : 0), 0);
    const expected = ["a", "b", "no"].map((name) => all.filter((event) => event.tool === name).length);
    expect([total("a", "allowed"), total("b", "denied"), total("no", "denied")]).toEqual(expected);
    expect(total("a", "denied")).toBe(0);
  }
});

test("a bad query is refused, and another tenant's key reads nothing", async () => {
  const [tenant, other] = await times(2, () => setUp());
  for (const query of ["user=ann", "decision=maybe", "cursor=x", "limit=0", "since=yesterday"]) {
    expect((await tenant.api("GET", `/audit?${query}`)).status, query).toBe(400);
  }
  expect((await tenant.api("GET", "/audit", { token: other.apiKey })).status).toBe(401);
  expect((await tenant.api("GET", "/audit", { token: await tenant.token({ actor: "host" }) })).status).toBe(403);
});

test("an export breaks off once its key is revoked", async () => {
  const tenant = await setUp();
  const client = await tenant.client();
  await times(100, () => client.call("a"));
  const key = (await tenant.api("POST", "/keys", { body: { name: "export", scopes: ["audit"] } })).body;
  await rig.set({ slowPages: true });
  const headers = { authorization: `Bearer ${key.apiKey}` };
  const exported = await fetch(`${rig.url}/v1/tenants/${tenant.id}/audit/export`, { headers });
  expect(exported.status).toBe(200);
  await tenant.api("DELETE", `/keys/${key.id}`);
  await expect(exported.text()).rejects.toThrow("terminated");
});

test("a name cannot forge an event or a field, and a long one is cut", async () => {
  const tenant = await setUp();
  const client = await tenant.client();
  const forged = 'x","decision":"allow"}\n{"kind":"decision\ud800';
  const long = "y".repeat(100_000);
  const send = (name) =>
    fetch(client.url, {
      method: "POST",
      headers: { ...client.headers(), "mcp-protocol-version": "2025-11-25" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name } }),
    });
  for (const name of [forged, long]) await (await send(name)).text();
  expect(await tenant.events("kind=decision&order=asc")).toMatchObject([
    { tool: forged, decision: "deny" },
    { tool: `${long.slice(0, 256)}…`, decision: "deny" },
  ]);
});

test("batches that fail, or lose their acknowledgement, are retried without duplicates", async () => {
  const [quiet, busy] = await times(2, () => setUp());
  const [quietClient, busyClient] = [await quiet.client(), await busy.client()];
  await rig.api("POST", "/v1/flush", { token: rig.operatorToken });
  await rig.set({ faults: ["after", "after", "before", "after"] });
  // Long names make a batch large enough to go straight to the tenant's own object.
  const [few, many] = await Promise.all([
    times(3, () => quietClient.call("a")),
    times(200, () => busyClient.call("n".repeat(250))),
  ]);
  // Nothing reads the trail yet, so it is the retries that deliver.
  await eventually(async () => {
    const stored = (await rig.stored("AUDIT_INBOX")) + (await rig.stored("AUDIT"));
    expect((await rig.set()).faults).toEqual([]);
    expect([...few, ...many].filter((answer) => !stored.includes(requestId(answer)))).toEqual([]);
  });
  expect(idsOf(await allPages(quiet, "kind=decision")).sort()).toEqual(few.map(requestId).sort());
  expect(idsOf(await allPages(busy, "kind=decision")).sort()).toEqual(many.map(requestId).sort());
});

test("events of another isolate arrive by themselves, once, however many readers race for them", async () => {
  const tenant = await setUp();
  const client = await tenant.client();
  await rig.set({ isolates: 2 });
  const answers = await times(20, () => client.call("a"));
  await rig.set({ isolates: 1 });
  await eventually(async () => {
    for (const events of await times(5, () => tenant.events("tool=a"))) {
      expect(idsOf(events).sort()).toEqual(answers.map(requestId).sort());
    }
  });
});

test("an inbox hands over what nobody reads, and a deleted tenant leaves nothing in either", async () => {
  const [kept, deleted] = await times(2, () => setUp());
  const flush = () => rig.api("POST", "/v1/flush", { token: rig.operatorToken });
  const [keptId, deletedId] = await times(2, async (n) =>
    requestId(await (await [kept, deleted][n].client()).call("a")),
  );
  await flush();
  expect(await rig.stored("AUDIT_INBOX")).toContain(deletedId);
  await rig.api("DELETE", `/v1/tenants/${deleted.id}`, { token: rig.operatorToken });
  expect(await rig.stored("AUDIT_INBOX")).toContain(keptId);

  await rig.advance(11 * MINUTE);
  await rig.upkeep("AUDIT_INBOX");
  const [inboxes, trails] = [await rig.stored("AUDIT_INBOX"), await rig.stored("AUDIT")];
  expect([inboxes.includes(keptId), trails.includes(keptId)]).toEqual([false, true]);
  expect(inboxes + trails).not.toContain(deleted.id);
});

test("events are kept for the tenant's retention, 30 days by default, and then erased", async () => {
  const tenants = [await setUp({ audit: { retentionDays: 2 } }), await setUp()];
  const callAll = () => times(2, async (n) => requestId(await (await tenants[n].client()).call("a")));
  const readAll = () => times(2, async (n) => idsOf(await tenants[n].events("tool=a")));
  const old = await callAll();
  await readAll();
  await rig.advance(3 * DAY);
  const recent = await callAll();
  const expected = [[recent[0]], [recent[1], old[1]]];
  expect(await readAll()).toEqual(expected);

  await rig.upkeep("AUDIT");
  const stored = await rig.stored("AUDIT");
  expect(old.map((id) => stored.includes(id))).toEqual([false, true]);
  expect(await readAll()).toEqual(expected);

  await rig.advance(28 * DAY);
  await rig.upkeep("AUDIT");
  const latest = await callAll();
  expect(await readAll()).toEqual([[latest[0]], [latest[1], recent[1]]]);
  expect(await rig.stored("AUDIT")).not.toContain(old[1]);
});
