import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { guardedFetch } from "../../../src/gateway/outbound.ts";
import { listen } from "../../support/upstreams.ts";

// Both servers are on loopback. The second stands for the gateway itself, which the guard forbids.
let arrivals = [];

const forbidden = await listen((_request, response) => response.end(arrivals.push("forbidden") && "reached"));
const server = await listen((request, response) => {
  const { pathname, searchParams } = new URL(request.url, server.origin);
  arrivals.push(pathname);
  if (pathname === "/redirect")
    return response.writeHead(307, { location: searchParams.get("to") ?? request.url }).end();
  if (pathname === "/stall") return response.write("{");
  if (pathname === "/reset") return response.destroy();
  response.end("x".repeat(Number(searchParams.get("bytes") ?? 1)));
});
const deployment = {
  gatewayUrl: new URL(forbidden.origin),
  sandboxUrl: new URL("http://sandbox.localhost"),
  allowPrivateUpstreams: true,
};
afterAll(() => Promise.all([server.stop(), forbidden.stop()]));
beforeEach(() => {
  arrivals = [];
});

const get = (path, init = {}) => guardedFetch(deployment, server.origin + path, init);

test("a plain GET follows redirects, but not forever", async () => {
  expect(await (await get("/redirect?to=/document")).text()).toBe("x");
  await expect(get("/redirect")).rejects.toThrow("more than 3 redirects");
});

test("the guard judges the first URL and every hop", async () => {
  await expect(guardedFetch(deployment, forbidden.origin)).rejects.toThrow("the URL must not point at this gateway");
  await expect(get(`/redirect?to=${forbidden.origin}`)).rejects.toThrow("a redirect must not point at this gateway");
  await expect(guardedFetch({ ...deployment, allowPrivateUpstreams: false }, server.origin)).rejects.toThrow(
    "the URL must",
  );
  expect(arrivals).toEqual(["/redirect"]);
});

test.each([{ method: "POST", body: "client_secret=s" }, { headers: { authorization: "Basic s" } }])(
  "a request with credentials follows no redirect, even within its origin: %j",
  async (init) => {
    await expect(get("/redirect?to=/document", init)).rejects.toThrow("carries credentials");
    expect(arrivals).toEqual(["/redirect"]);
  },
);

test("an answer is bounded", async () => {
  expect(await (await get("/?bytes=524288")).text()).toHaveLength(524_288);
  await expect(get("/?bytes=524289")).rejects.toThrow("larger than 512 KiB");
});

test("a server that breaks off or stalls in its answer gives a clear error", async () => {
  await expect(get("/reset")).rejects.toThrow("could not be reached");
  const soon = AbortSignal.timeout(300);
  const deadline = vi.spyOn(AbortSignal, "timeout").mockReturnValueOnce(soon);
  await expect(get("/stall")).rejects.toThrow("no answer within 10 s");
  expect(deadline).toHaveBeenCalledExactlyOnceWith(10_000);
});
