// Runs in Chromium without a debugger, which would slow every new frame, and posts its timings back.
import { gatewayBackend, mount, prepare } from "../../dist/lib/host.js";

const { gateway, tenant, token, floorPort, rounds } = await (await fetch("/config")).json();
const backend = gatewayBackend({ url: gateway, tenant, token });
const source = (name: string) => ({
  backend,
  upstream: "bench",
  resourceUri: `ui://bench/${name}`,
  timeoutMs: 120_000,
});
const toolResult = { content: [{ type: "text" as const, text: "Done" }] };

/** Milliseconds until the first app and the last have initialized. */
type Timing = { first: number; all: number };

async function timed(start: () => Promise<unknown>[]): Promise<Timing> {
  const began = performance.now();
  const times = await Promise.all(start().map((ready) => ready.then(() => performance.now() - began)));
  return { first: Math.min(...times), all: Math.max(...times) };
}

/** The app in one cross-origin frame of its own origin, with no gateway, proxy or policy. */
function plainFrame(path: string): Promise<void> {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.style.cssText = "display: block; width: 100%; height: 300px";
  frame.src = `http://${crypto.randomUUID()}.plain.localhost:${floorPort}/${path}`;
  const result = {
    protocolVersion: "2026-01-26",
    hostInfo: { name: "", version: "" },
    hostCapabilities: {},
    hostContext: {},
  };
  return new Promise((resolve) =>
    addEventListener("message", ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      if (data.method === "ui/initialize")
        frame.contentWindow?.postMessage({ jsonrpc: "2.0", id: data.id, result }, "*");
      if (data.method === "ui/notifications/initialized") resolve();
    }),
  );
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const arms: Record<string, (name: string, count: number) => Promise<Timing>> = {
  floor: (name, count) => timed(() => Array.from({ length: count }, () => plainFrame(name))),
  // Plain frames share one process and its compiled code. The sandbox gives each app a process, as this does.
  isolated: (name, count) => timed(() => Array.from({ length: count }, () => plainFrame(`isolated?${name}`))),
  mount: (name, count) =>
    timed(() => Array.from({ length: count }, () => mount(document.body, { ...source(name), toolResult }).ready)),
  async prepared(name, count) {
    const prepared = Array.from({ length: count }, () => prepare(document.body, source(name)));
    // The model is writing its call.
    await pause(1500 + 150 * count);
    return timed(() => prepared.map((view) => view.mount({ toolResult }).ready));
  },
};

const timings: Record<string, Record<string, Timing[]>> = {};
const report = (body: object): Promise<Response> => fetch("/report", { method: "POST", body: JSON.stringify(body) });
try {
  for (const [label, name, count] of [
    ["218 kB app", "small", 1],
    ["4 MB app", "large", 1],
    ["20 views", "small", 20],
  ] as const) {
    const byArm: Record<string, Timing[]> = { floor: [], isolated: [], mount: [], prepared: [] };
    timings[label] = byArm;
    if (count === 1) await arms.mount?.(name, 1);
    for (let round = 0; round < rounds; round++) {
      for (const [arm, run] of Object.entries(arms)) {
        document.body.replaceChildren();
        await pause(200 + 50 * count);
        byArm[arm]?.push(await run(name, count));
      }
    }
  }
  await report({ timings });
} catch (error) {
  await report({ error: String(error) });
}
