// What the audit trail costs: CPU per recorded event, and the time for a page from a million events.
// Usage: npm run bench:audit -- [cost | pages] [--events N] [--seconds S]
import { closeSync, mkdtempSync, openSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { Pool } from "undici";
import { startWorkerd } from "../src/cli/serve/workerd.ts";
import { startGateway } from "../test/support/gateway.ts";
import { cpuMs, median, ms, printTable } from "./harness.ts";

const CONNECTIONS = 16;
/** Fixed, as batches are made by the clock: a faster run would spread each over more events. */
const PER_SECOND = 4000;
const ROUNDS = 5;
const REPEATS = 11;
const FILL_BATCH = 2000;

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { events: { type: "string", default: "1000000" }, seconds: { type: "string", default: "3" } },
});
const scratch = mkdtempSync(join(tmpdir(), "sallyport-bench-"));
const script = join(scratch, "worker.js");

interface BenchWorker {
  get(path: string): Promise<void>;
  /** The milliseconds of CPU that the Worker and its objects spend during `work`. */
  cpuOf(work: () => Promise<unknown>): Promise<number>;
  stop(): Promise<void>;
}

async function startBenchWorker(dataDir: string, stdout: number | "ignore"): Promise<BenchWorker> {
  const workerd = await startWorkerd({ script, dataDir, stdout });
  const pool = new Pool(`http://127.0.0.1:${workerd.port}`, { connections: CONNECTIONS });
  return {
    async get(path) {
      const { statusCode, body } = await pool.request({ method: "GET", path });
      await body.dump();
      if (statusCode !== 200) throw new Error(`${path} answered ${statusCode}`);
    },
    async cpuOf(work) {
      const before = cpuMs(workerd.pid);
      await work();
      return cpuMs(workerd.pid) - before;
    },
    stop: () => pool.close().then(() => workerd.stop()),
  };
}

async function sendPaced(worker: BenchWorker, path: string, requests: number): Promise<void> {
  const start = performance.now();
  let sent = 0;
  const connection = async (): Promise<void> => {
    while (sent < requests) {
      const early = start + (sent++ * 1000) / PER_SECOND - performance.now();
      if (early > 1) await sleep(early);
      await worker.get(path);
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  await worker.get("/flush");
}

async function measureCost(): Promise<void> {
  const log = openSync(join(scratch, "log"), "a");
  const worker = await startBenchWorker(join(scratch, "cost"), log);
  const requests = PER_SECOND * Number(values.seconds);
  const arm = (name: string, path: string) => ({ name, path, samples: [] as number[] });
  const floor = arm("no event", "/none");
  const arms = [floor, arm("a bare console.log", "/log"), arm("one tenant", "/one"), arm("1,000 tenants", "/many")];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { path, samples } of round % 2 ? arms.toReversed() : arms) {
      const cpu = await worker.cpuOf(() => sendPaced(worker, path, requests));
      if (round > 0) samples.push(cpu / requests);
    }
  }
  const handover = await worker.cpuOf(() => worker.get("/collect"));
  await worker.stop();
  closeSync(log);

  printTable(
    `CPU per request at ${PER_SECOND}/s, storage included: median of ${ROUNDS} interleaved rounds`,
    ["Records", "CPU", "Added"],
    arms.map(({ name, samples }) => [
      name,
      ms(median(samples)),
      ms(median(samples.map((cpu, round) => cpu - (floor.samples[round] as number)))),
    ]),
  );
  console.log(
    `\nNot included for 1,000 tenants: the move from an inbox to a new trail took ${ms(handover / 1000)} a tenant, ` +
      `for ${((ROUNDS + 1) * requests) / 1000} events each. In service it comes every 10 minutes or 1,500 events.`,
  );
}

/** Fills the trail of the one tenant in `dataDir`. */
async function fill(dataDir: string, events: number): Promise<void> {
  const objectId = /[0-9a-f]{64}/.exec(readdirSync(join(dataDir, "objects", "TenantObject")).join())?.[0];
  const worker = await startBenchWorker(dataDir, "ignore");
  for (let filled = 0; filled < events; filled += FILL_BATCH) await worker.get(`/fill/${objectId}/${FILL_BATCH}`);
  await worker.stop();
}

async function measurePages(): Promise<void> {
  const gateway = await startGateway();
  try {
    const tenant = await gateway.createTenant();
    await gateway.kill("SIGTERM");
    await fill(gateway.dataDir, Number(values.events));
    await gateway.restart();

    const [oldest] = (await tenant.api("GET", "/audit?order=asc&kind=decision&limit=1")).body.events;
    const queries = {
      none: "",
      "a tool (1 in 50)": "tool=tool_7",
      "refusals of a tool (1 in 4,850)": "tool=tool_7&decision=deny",
      "a user (1 in 10,000)": "subject=user-7",
      "a user and a tool that never meet": "subject=user-7&tool=tool_8",
      "the oldest request, by id": `requestId=${oldest.requestId}`,
      "the oldest events, by time": `until=${new Date(Date.parse(oldest.time) + 100).toISOString()}`,
    };
    const rows: string[][] = [];
    for (const [name, query] of Object.entries(queries)) {
      const before = cpuMs(gateway.pid);
      const times: number[] = [];
      let found = 0;
      while (times.length < REPEATS) {
        const start = performance.now();
        found = (await tenant.api("GET", `/audit?${query}`)).body.events.length;
        times.push(performance.now() - start);
      }
      rows.push([
        name,
        String(found),
        ...[median(times), Math.max(...times), (cpuMs(gateway.pid) - before) / REPEATS].map(ms),
      ]);
    }
    const title = `A page of up to 100 from ${Number(values.events).toLocaleString("en")} events, through the API`;
    printTable(title, ["Filter", "Events", "Median", "Slowest", "CPU"], rows);
  } finally {
    await gateway.stop();
  }
}

try {
  await build({
    entryPoints: [join(import.meta.dirname, "audit-worker.ts")],
    outfile: script,
    bundle: true,
    minify: true,
    format: "esm",
    conditions: ["workerd", "browser"],
    external: ["cloudflare:*", "node:*"],
  });
  if (positionals[0] !== "pages") await measureCost();
  if (positionals[0] !== "cost") await measurePages();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
