import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { rawClient } from "../../support/raw-client.ts";
import { startMock } from "../../support/upstreams.ts";
import { SOON } from "../relay/setup.ts";
import { startWeighedGateway } from "./heap.ts";
import { inParallel } from "./size.ts";

const BREAKS = 20;

const gateway = await startWeighedGateway();
afterAll(() => gateway.stop());

async function breakOff(stream, start) {
  stream.write(start);
  await sleep(50);
  stream.destroy();
}

/** Each break has an upstream name of its own, so that none waits for another or shares its connection. */
async function callEach(mock) {
  onTestFinished(mock.stop);
  const tenant = await gateway.createTenant();
  const names = Array.from({ length: BREAKS }, (_, index) => `up${index}`);
  await tenant.publish({ upstreams: Object.fromEntries(names.map((name) => [name, mock.entry()])) });
  const token = await tenant.token();
  await inParallel(BREAKS, BREAKS, async (index) => {
    expect((await rawClient(tenant.mcpUrl(names[index]), token, "modern").call("echo")).reason).toBe(
      "upstream_unreachable",
    );
  });
}

function breakingUpstream(kind, type, start) {
  const answer = ({ response, state }) => breakOff(state?.stream ?? response.setHeader("content-type", type), start);
  return async () => callEach(await startMock({ kind, on: { "tools/call": answer } }));
}

async function breakingUploads() {
  const { id, apiKey } = await gateway.createTenant();
  const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" };
  await inParallel(BREAKS, 2, async () => {
    const upload = request(`http://127.0.0.1:${gateway.port}/v1/tenants/${id}/explain`, { method: "POST", headers });
    await Promise.all([once(upload, "error"), breakOff(upload, '{"subject":')]);
  });
}

test.for([
  ["a JSON answer", breakingUpstream("modern", "application/json", '{"result":')],
  ["an event stream", breakingUpstream("modern", "text/event-stream", 'data: {"result":')],
  ["an HTTP+SSE connection", breakingUpstream("sse", undefined, 'data: {"result":')],
  ["an upload to the API", breakingUploads],
])("%s that breaks off is collected", async ([, breakStreams]) => {
  const before = await gateway.countLive("ReadableStream");
  await breakStreams();
  await expect.poll(() => gateway.countLive("ReadableStream"), SOON).toBeLessThan(before + BREAKS / 4);
});
