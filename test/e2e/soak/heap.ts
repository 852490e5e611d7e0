import { once } from "node:events";
import { WebSocket } from "undici";
import { freePort } from "../../../src/cli/serve/workerd.ts";
import { startGateway } from "../../support/gateway.ts";

/** A gateway whose isolate can be weighed. Locally its Durable Objects share that isolate, so they count too. */
export async function startWeighedGateway() {
  const port = await freePort("127.0.0.1", 0);
  const gateway = await startGateway({ args: ["--inspector-port", String(port)] });
  const [target] = await (await fetch(`http://127.0.0.1:${port}/json`)).json();

  /** Sends the commands together. Gives the last one's result, and the chunks of a snapshot. */
  async function inspect(...methods) {
    const socket = new WebSocket(target.webSocketDebuggerUrl);
    await once(socket, "open");
    const chunks = [];
    const { promise, resolve } = Promise.withResolvers();
    socket.addEventListener("message", ({ data }) => {
      const { id, result, params } = JSON.parse(data);
      if (params?.chunk) chunks.push(params.chunk);
      if (id === methods.length) resolve(result);
    });
    for (const [index, method] of methods.entries()) socket.send(JSON.stringify({ id: index + 1, method }));
    const result = await promise;
    socket.close();
    await once(socket, "close");
    return { result, chunks };
  }

  /** Live JavaScript objects and the buffers behind them, in MB. */
  async function heapMb() {
    // workerd ignores HeapProfiler.collectGarbage, but a profile of what is alive begins with a full collection.
    // The three are sent together, so that little new garbage is made between collecting and weighing.
    const { result } = await inspect("HeapProfiler.startSampling", "HeapProfiler.stopSampling", "Runtime.getHeapUsage");
    return Math.round((result.usedSize + result.backingStorageSize) / 2 ** 20);
  }

  /** How many of the runtime's objects of this class are alive. */
  async function countLive(className) {
    const { snapshot, nodes, strings } = JSON.parse((await inspect("HeapProfiler.takeHeapSnapshot")).chunks.join(""));
    const fields = snapshot.meta.node_fields;
    const name = strings.indexOf(`workerd / ${className}`);
    return nodes.filter((value, at) => value === name && at % fields.length === fields.indexOf("name")).length;
  }
  return Object.assign(gateway, { heapMb, countLive });
}
