// Many tenants, a huge answer, and a cold start.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startWorkerd } from "../../src/cli/serve/workerd.ts";
import { median, ms, printTable, residentMb, runRound } from "../harness.ts";
import { printAgainstFirst } from "./calls.ts";
import { MB, type Rig, SMALL, startFloor, workCall } from "./rig.ts";

export async function tenants(rig: Rig): Promise<void> {
  const clients = [];
  for (let count = 0; count < 1000; count++) {
    const tenant = await rig.tenantOn("legacy json");
    clients.push(
      await Promise.all(Array.from({ length: 10 }, (_, user) => tenant.client("legacy", { subject: `user-${user}` }))),
    );
  }
  const arms = {
    "one user": rig.ours(clients[0][0]),
    "1,000 tenants, 10,000 users": rig.onGateway((mark) =>
      workCall(clients[mark % 1000][Math.floor(mark / 1000) % 10], mark),
    ),
  };
  await printAgainstFirst("Tenants and users in rotation", arms, { requests: 20_000, connections: 16 });
}

export async function slowReader(rig: Rig): Promise<void> {
  const rows = [];
  for (const [upstream, era] of [
    ["legacy json", "legacy"],
    ["legacy sse", "legacy"],
    ["legacy json", "modern"],
  ]) {
    const client = await (await rig.tenantOn(upstream)).client(era);
    // A fresh process, so that memory freed earlier cannot hide a rise.
    await rig.gateway.restart();
    await runRound(rig.ours(client), { ...SMALL, requests: 50 });
    const before = residentMb(rig.gateway.pid);
    let [peak, received, paused] = [before, 0, 0];
    for await (const chunk of (
      await client.post("tools/call", { name: "work", arguments: { mark: 1, bytes: 100 * MB } })
    ).body) {
      received += chunk.length;
      if (received - paused < MB) continue;
      paused = await sleep(50, received);
      peak = Math.max(peak, residentMb(rig.gateway.pid));
    }
    assert(received >= 100 * MB);
    rows.push([upstream, era, `${(peak - before).toFixed(1)} MB`]);
  }
  printTable("A 100 MB answer, read at 20 MB/s", ["Upstream", "Client", "Rise in resident memory"], rows);
}

export async function startUp(rig: Rig): Promise<void> {
  const client = await (await rig.tenantOn("legacy json")).client();
  const dataDir = mkdtempSync(join(tmpdir(), "sallyport-start-"));
  const samples = { floor: [], ours: [], first: [], second: [] };
  const timed = async (name: string, work) => {
    const started = performance.now();
    const result = await work();
    samples[name].push(performance.now() - started);
    return result;
  };
  for (let round = 0; round < 9; round++) {
    await (await timed("floor", () => startFloor())).stop();
    await (await timed("ours", () => startWorkerd({ script: "dist/worker.js", dataDir }))).stop("SIGKILL");
    await rig.gateway.restart();
    for (const name of ["first", "second"])
      assert((await timed(name, () => client.call("work", { mark: 1, bytes: 0 }))).result);
  }
  rmSync(dataDir, { recursive: true });
  printTable(
    "Start-up",
    ["Step", "Time"],
    [
      ["workerd with the floor, until it listens", ms(median(samples.floor))],
      ["What the bundle adds to that", ms(median(samples.ours) - median(samples.floor))],
      ["First call: opens the objects, verifies the policy, lists tools", ms(median(samples.first))],
      ["Second call", ms(median(samples.second))],
    ],
  );
}
