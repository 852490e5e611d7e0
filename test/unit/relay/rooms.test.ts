import { Hono } from "hono";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { bodyFault, MAX_JWS_BYTES, withRoom } from "../../../src/gateway/api/body.ts";
import { MiB } from "../../../src/gateway/memory/budget.ts";
import { Room } from "../../../src/gateway/memory/room.ts";
import { Json } from "../../../src/gateway/relay/json.ts";
import { SseConnection } from "../../../src/gateway/relay/sessions/sse-connection.ts";

const encode = (text) => new TextEncoder().encode(text);

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date"] });
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("a call over HTTP+SSE whose answer finds no room is told that the gateway is busy", async () => {
  const holder = new Room("answer", "tenant");
  await holder.take(16 * MiB);
  const rest = new Room("answer", "tenant");
  await rest.take(1.5 * MiB);
  vi.stubGlobal("fetch", async () => new Response(null, { status: 202 }));
  const { readable, writable } = new IdentityTransformStream();
  const upstream = writable.getWriter();
  const connection = new SseConnection({ tenant: "tenant", idleSeconds: 300, timeoutSeconds: 60 }, () => {});
  const stream = new Response(readable, { headers: { "content-type": "text/event-stream" } });
  await Promise.all([
    connection.start("http://127.0.0.1/sse", stream),
    upstream.write(encode("event: endpoint\ndata: /messages\n\n")),
  ]);
  const answer = connection.post(Json.parse('{"id":1,"method":"tools/call"}', 1).root, new Headers());
  await upstream.write(encode(`data: ${" ".repeat(33_000)}`));
  await vi.advanceTimersByTimeAsync(40_000);
  for (const room of [holder, rest]) room.leave();
  expect(await (await answer).text()).toContain("gateway_busy");
});

function upload(body, maxSize) {
  const app = new Hono().post("/", (c) => {
    c.set("tenant", { objectId: "tenant" });
    return withRoom(c, maxSize, async () => (await bodyFault(c, maxSize)) ?? c.text("read"));
  });
  return app.request("/", { method: "POST", body });
}

test("calls that hold all of a tenant's share cannot keep out its largest policy, nor both another tenant", async () => {
  const [first, second, third] = [0, 1, 2].map(() => new Room("request", "tenant"));
  const other = new Room("request", "other");
  expect([first.tryTake(8 * MiB), second.tryTake(MiB), third.tryTake(1)]).toEqual([true, true, false]);
  const { readable, writable } = new IdentityTransformStream();
  const published = upload(readable, MAX_JWS_BYTES);
  const oneMore = upload("{}", MAX_JWS_BYTES);
  await vi.advanceTimersByTimeAsync(40_000);
  const otherFits = other.tryTake(1.5 * MiB);
  void writable.close();
  const statuses = [(await published).status, (await oneMore).status];
  for (const room of [first, second, third, other]) room.leave();
  expect([statuses, otherFits]).toEqual([[200, 503], true]);
});

test("an upload to the API that stalls gives its room back", async () => {
  const answer = upload(new IdentityTransformStream().readable, MiB);
  const other = new Room("request", "tenant");
  await vi.advanceTimersByTimeAsync(115_000);
  expect(other.tryTake(8 * MiB)).toBe(false);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(other.tryTake(8 * MiB)).toBe(true);
  other.leave();
  expect((await (await answer).json()).detail).toContain("120 s");
});
