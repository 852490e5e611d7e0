import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { forgetAccessToken } from "../../../src/gateway/credentials/access-tokens.ts";
import { upstreamHeaders } from "../../../src/gateway/credentials/headers.ts";

// A local gateway is one isolate, so what another isolate does is played here by changing the user object's answer.
function isolate() {
  const object = { answer: { status: "ok", accessToken: "first", usableUntil: Infinity }, questions: 0 };
  const accessToken = async () => {
    object.questions++;
    return object.answer;
  };
  const background = [];
  const gateway = {
    env: { USER: { idFromName: String, getByName: () => ({ grants: { accessToken } }) } },
    config: { gatewayUrl: new URL("https://gateway.example") },
    ctx: { waitUntil: (work) => background.push(work) },
  };
  const upstreams = new Map([["crm", { source: { url: "https://mcp.crm.example/", auth: { type: "oauth" } } }]]);
  const tenant = { id: "acme", objectId: crypto.randomUUID(), revision: 1, policy: { upstreams } };
  return {
    object,
    tenant,
    settle: () => Promise.all(background),
    async call() {
      const credential = await upstreamHeaders(gateway, tenant, { user: "alice" }, "crm");
      return credential.headers?.authorization ?? credential.reason;
    },
  };
}

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());

test("a warm call asks no object, and a busy user costs one question in 5 s", async () => {
  const { object, call, settle } = isolate();
  for (let n = 0; n < 100; n++) await call();
  expect(object.questions).toBe(1);

  vi.advanceTimersByTime(5_000);
  object.answer = { ...object.answer, accessToken: "second" };
  expect(await Promise.all([call(), call()])).toEqual(["Bearer first", "Bearer first"]);
  await settle();
  expect([await call(), object.questions]).toEqual(["Bearer second", 2]);
});

test("a disconnect in another isolate holds within 10 s", async () => {
  const { object, call } = isolate();
  await call();
  object.answer = { status: "none" };
  vi.advanceTimersByTime(10_000);
  expect(await call()).toBe("authorization_required");
});

test("a token is not used past 10 s when its object hangs or fails", async () => {
  const { object, call } = isolate();
  await call();
  const hanging = Promise.withResolvers();
  object.answer = hanging.promise;
  vi.advanceTimersByTime(9_999);
  expect(await call()).toBe("Bearer first");
  vi.advanceTimersByTime(1);
  const late = call();
  await vi.waitUntil(() => object.questions === 3);
  hanging.reject(new Error("overloaded"));
  expect(await late).toBe("token_unavailable");
});

test("an answer from before a disconnect in this isolate is not cached", async () => {
  const { object, tenant, call } = isolate();
  const slow = Promise.withResolvers();
  const stale = object.answer;
  object.answer = slow.promise;
  const early = call();
  await vi.waitUntil(() => object.questions === 1);
  object.answer = { status: "none" };
  forgetAccessToken({ tenant, owner: "alice", upstream: "crm" });
  slow.resolve(stale);
  await early;
  expect(await call()).toBe("authorization_required");
});
