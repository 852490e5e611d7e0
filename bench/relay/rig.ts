// Starts what the relay's benchmarks compare, and makes their requests.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startWorkerd } from "../../src/cli/serve/workerd.ts";
import { startGateway } from "../../test/support/gateway.ts";
import { rawClient } from "../../test/support/raw-client.ts";
import type { Arm, Load, Sent } from "../harness.ts";

export const SMALL: Load = { requests: 2000, connections: 16, warmUp: 12_000 };
export const LARGE: Load = { requests: 100, connections: 4 };
export const MB = 1_000_000;

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startFloor(file = "floor.js", durableObjects = false) {
  const dataDir = mkdtempSync(join(tmpdir(), "sallyport-floor-"));
  const script = join(import.meta.dirname, file);
  const stdout = openSync(join(dataDir, "log"), "a");
  const floor = await startWorkerd({ script, dataDir, stdout, durableObjects, allowPrivateUpstreams: true });
  return { ...floor, stop: () => floor.stop("SIGKILL").then(() => rmSync(dataDir, { recursive: true })) };
}

/** The last message of an answer in either framing. */
export function lastMessage(body: string) {
  return JSON.parse(body.startsWith("{") ? body : body.slice(body.lastIndexOf("\ndata: ") + 7));
}

/** A call whose answer must carry its own id and mark, and be whole. */
export function workCall(client, mark: number, bytes = 0): Sent {
  const params = { name: "work", arguments: { mark, bytes } };
  return {
    url: client.url,
    headers: client.headers("tools/call", params),
    body: client.body("tools/call", params, mark),
    check(body) {
      const { id, result } = lastMessage(body);
      assert(id === mark && result?.content[0].text === String(mark) && body.length >= bytes * 0.9, body.slice(0, 300));
    },
  };
}

export async function startRig(gatewayOptions = {}) {
  const children = [];
  async function child(file: string, ...args: string[]) {
    const env = { ...process.env, LOG_LEVEL: "error" };
    const started = fork(join(import.meta.dirname, file), args, { env, stdio: ["ignore", "ignore", "inherit", "ipc"] });
    children.push(started);
    return { pid: started.pid, report: (await once(started, "message"))[0] };
  }
  const [{ report: entries }, floor, gateway] = await Promise.all([
    child("upstreams.ts"),
    startFloor(),
    startGateway(gatewayOptions),
  ]);
  const calling = (pid: number, client, bytes: number): Arm => ({
    pid,
    request: (mark) => workCall(client, mark, bytes),
  });
  const onGateway = (request: Arm["request"]): Arm => ({
    pid: gateway.pid,
    request,
    settle: () => gateway.api("POST", "/v1/flush", { token: gateway.operatorToken }),
  });

  /** A tenant whose upstream "up" is the one named. */
  async function tenantOn(upstream: string, rules = {}) {
    const tenant = await gateway.createTenant();
    const apps = { app: { upstream: "up", ui: ["ui://*"], tools: ["work"] } };
    await tenant.publish({
      hostOrigins: ["http://localhost:*"],
      upstreams: { up: { ...entries[upstream], ...rules } },
      apps,
    });
    const client = async (era = "legacy", token = {}) =>
      rawClient(tenant.mcpUrl("up"), await tenant.token(token), era).connect();
    return { ...tenant, client };
  }

  return {
    gateway,
    entries,
    tenantOn,
    onGateway,
    ours: (client, bytes = 0): Arm => onGateway((mark) => workCall(client, mark, bytes)),
    async floor(upstream: string, bytes = 0): Promise<Arm> {
      const url = `http://127.0.0.1:${floor.port}/${new URL(entries[upstream].url).port}`;
      return calling(
        floor.pid,
        await rawClient(url, "none", upstream.startsWith("modern") ? "modern" : "legacy").connect(),
        bytes,
      );
    },
    async peer(upstream: string, bytes = 0): Promise<Arm> {
      const { pid, report: port } = await child("peer.ts", new URL(entries[upstream].url).origin);
      return calling(pid, await rawClient(`http://127.0.0.1:${port}/mcp`, "none").connect(), bytes);
    },
    async stop(): Promise<void> {
      for (const started of children) started.kill();
      await Promise.all([floor.stop(), gateway.stop()]);
    },
  };
}
