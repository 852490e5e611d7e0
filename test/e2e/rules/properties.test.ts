import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { toolPin } from "../../../src/policy/pins.ts";
import { startGateway } from "../../support/gateway.ts";
import { CALLERS, randomCall, randomPolicy, SEED, TOOLS } from "../../support/random-policies.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock } from "../../support/upstreams.ts";
import { tenantWith, times } from "./rig.ts";

const on = { "resources/read": () => ({ contents: [] }), "prompts/get": () => ({ messages: [] }) };
const [gateway, mock] = await Promise.all([
  startGateway(),
  startMock({ kind: "modern", tools: TOOLS, on, records: false }),
]);
afterAll(() => Promise.all([gateway.stop(), mock.stop()]));

const atMock = (policy) => ({ ...policy, upstreams: { up: { ...policy.upstreams.up, url: mock.url } } });

function send(client, { tool, arguments: args, resource, prompt }) {
  if (tool) return client.call(tool, args);
  return resource
    ? client.request("resources/read", { uri: resource })
    : client.request("prompts/get", { name: prompt });
}

test("explain, of the policy in force or of a draft, and the relay always agree", async () => {
  const inline = { upstream: "up" };
  const tenant = await tenantWith(gateway, mock, {}, { apps: { one: inline, two: inline } });
  const tokens = new Map();
  const keyOf = ({ actor, app, claims }) => JSON.stringify([actor, app, claims]);
  for (const { actor, app, claims } of CALLERS) {
    const token = app
      ? (await tenant.view(tenant.apiKey, { app, subject: "user-1", claims })).token
      : await tenant.token({ actor, claims });
    tokens.set(keyOf({ actor, app, claims }), token);
  }
  const explained = async (body) => (await tenant.api("POST", "/explain", { body })).body;
  const reasons = new Set();
  const pins = await Promise.all(TOOLS.slice(0, 2).map(toolPin));

  const agree = fc.asyncProperty(
    randomPolicy(pins).map(atMock),
    fc.array(randomCall, { minLength: 12, maxLength: 12 }),
    async (policy, calls) => {
      const draft = { tenant: tenant.id, version: 1, ...policy };
      const drafted = await Promise.all(calls.map((call) => explained({ ...call, policy: draft })));
      await tenant.publish(policy);
      await times(calls.length, async (index) => {
        const call = calls[index];
        const answer = await send(rawClient(tenant.mcpUrl("up"), tokens.get(keyOf(call)), "modern"), call);
        const [event] = await tenant.events(`requestId=${answer.headers.get("sallyport-request-id")}`);
        for (const { decision, reason, refusal } of [drafted[index], await explained(call)]) {
          expect([decision, reason, refusal?.reason]).toEqual([event.decision, event.reason, answer.reason]);
        }
        reasons.add(event.reason);
      });
    },
  );
  await fc.assert(agree, { seed: SEED, numRuns: 30, endOnFailure: true });
  // The generators must reach the interesting cases.
  const expected = [
    "allowed",
    "approval_required",
    "pin_mismatch",
    "rule_failed",
    "rule_error",
    "tool_denied",
    "tool_not_in_app",
    "tool_not_visible",
    "tool_unlisted",
    "resource_not_allowed",
  ];
  expect([...reasons]).toEqual(expect.arrayContaining(expected));
});

test("no tenant's action changes another's decisions", async () => {
  // Both have the same user, upstream, tools, arguments and policy versions.
  const rules = { get: { limit: "2/day" }, get_all: { when: "args.n < 5" }, put: { approval: true } };
  const calls = [
    ["get"],
    ["get_all", { n: 1 }],
    ["put"],
    ["get"],
    ["get_all", { n: 9 }],
    ["get"],
    ["get_secret"],
    ["put"],
  ];
  const alone = [
    undefined,
    undefined,
    "approval_required",
    undefined,
    "rule_failed",
    "rate_limited",
    "tool_not_allowed",
    "approval_required",
  ];

  const operate = (method, other, body) =>
    gateway.api(method, `/v1/tenants/${other.id}`, { token: gateway.operatorToken, body });
  const actions = {
    useUpLimit: (_other, client) => times(3, () => client.call("get")),
    async approveOwn(other, client) {
      await other.answer((await client.call("put")).error?.data.approvalId ?? "none", true);
    },
    approveVictims: (other, _client, approvalId) => other.answer(approvalId, true),
    allowAll: (other) => other.setRules({ "*": {} }),
    denyAll: (other) => other.setRules({ "*": { deny: true } }),
    async exhaustConditions(other, client) {
      await other.setRules({ get_all: { when: "args.l.all(a, args.l.all(b, true))" } });
      await client.call("get_all", { l: Array(1000).fill(0) });
    },
    revokeUser: (other) => other.api("POST", "/revocations", { body: { subject: "user-1" } }),
    async hitCap(other, client) {
      await operate("PATCH", other, { requestCap: 1 });
      await times(3, () => client.call("get"));
    },
  };
  const script = fc.array(fc.constantFrom(...Object.keys(actions)), {
    minLength: calls.length,
    maxLength: calls.length,
  });
  const unaffected = fc.asyncProperty(script, async (names) => {
    const [tenant, other] = await times(2, () => tenantWith(gateway, mock, rules));
    const client = await tenant.client();
    const reasons = [];
    let approvalId = "none";
    for (const [index, name] of names.entries()) {
      await actions[name](other, await other.client(), approvalId);
      if (index === calls.length - 1) await operate("DELETE", other);
      const answer = await client.call(...calls[index]);
      approvalId = answer.error?.data.approvalId ?? approvalId;
      reasons.push(answer.reason);
    }
    expect(reasons).toEqual(alone);
  });
  await fc.assert(unaffected, { seed: SEED, numRuns: 8, endOnFailure: true });
});
