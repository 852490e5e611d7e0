import { once } from "node:events";
import { WebSocket } from "undici";
import { freePort } from "../../../src/cli/serve/workerd.ts";
import { startGateway } from "../../support/gateway.ts";

/** A gateway whose isolate can be weighed. Locally its Durable Objects share that isolate, so they count too. */
export async function startWeighedGateway() {
  const port = await freePort("127.0.0.1", 0);
  const gateway = await startGateway({ args: ["--inspector-port", String(port)] });
  const [target] = await (await fetch(`http://127.0.0.1:${port}/json`)).json();

  /** Live JavaScript objects and the buffers behind them, in MB. */
  async function heapMb() {
    const socket = new WebSocket(target.webSocketDebuggerUrl);
    await once(socket, "open");
    const command = (id, method) =>
      new Promise((resolve) => {
        socket.addEventListener(
          "message",
          ({ data }) => data.startsWith(`{"id":${id},`) && resolve(JSON.parse(data).result),
        );
        socket.send(JSON.stringify({ id, method }));
      });
    // workerd ignores HeapProfiler.collectGarbage, but a profile of what is alive begins with a full collection.
    // The three are sent together, so that little new garbage is made between collecting and weighing.
    const methods = ["HeapProfiler.startSampling", "HeapProfiler.stopSampling", "Runtime.getHeapUsage"];
    const [, , { usedSize, backingStorageSize }] = await Promise.all(
      methods.map((method, id) => command(id + 1, method)),
    );
    socket.close();
    await once(socket, "close");
    return Math.round((usedSize + backingStorageSize) / 2 ** 20);
  }
  return Object.assign(gateway, { heapMb });
}
