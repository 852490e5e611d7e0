// What the audit trail costs: CPU per recorded event, and the time for a page from a million events.
// Usage: node bench/audit.ts [cost | pages] [--events N] [--seconds S]. Needs Linux and `npm run build`.
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { Pool } from "undici";
import { startWorkerd } from "../src/cli/serve/workerd.ts";
import { startGateway } from "../test/support/gateway.ts";

const CONNECTIONS = 16;
const ROUNDS = 5;
const FILL_BATCH = 5000;
/** An inbox hands a quiet tenant's events over this often. */
const HANDOVER_SECONDS = 600;

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { events: { type: "string", default: "1000000" }, seconds: { type: "string", default: "3" } },
});
const scratch = mkdtempSync(join(tmpdir(), "sallyport-bench-"));
const script = join(scratch, "worker.js");
const median = (samples: number[]) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

async function startBenchWorker(dataDir: string, stdout: number | "ignore") {
  const workerd = await startWorkerd({ script, dataDir, stdout });
  const pool = new Pool(`http://127.0.0.1:${workerd.port}`, { connections: CONNECTIONS });
  const tasks = `/proc/${workerd.pid}/task`;
  return {
    async get(path: string) {
      const { statusCode, body } = await pool.request({ method: "GET", path });
      await body.dump();
      if (statusCode !== 200) throw new Error(`${path} answered ${statusCode}`);
    },
    /** Microseconds, user and system, of all threads. */
    cpu: () =>
      readdirSync(tasks).reduce(
        (sum, task) => sum + parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10) / 1000,
        0,
      ),
    stop: () => pool.close().then(() => workerd.stop()),
  };
}

async function measureCost() {
  const log = openSync(join(scratch, "log"), "a");
  const worker = await startBenchWorker(join(scratch, "cost"), log);
  const seconds = Number(values.seconds);

  // A fixed rate, as batches are made by the clock: a faster run would spread each over more events.
  async function run(path: string, perSecond: number) {
    const [cpu, start] = [worker.cpu(), performance.now()];
    let sent = 0;
    const connection = async () => {
      while (sent < perSecond * seconds) {
        const early = start + (sent++ * 1000) / perSecond - performance.now();
        if (early > 1) await new Promise((done) => setTimeout(done, early));
        await worker.get(path);
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, connection));
    await worker.get("/flush");
    return (worker.cpu() - cpu) / sent;
  }

  const perSecond = 4000;
  const samples = { none: [], log: [], one: [], many: [] };
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, list] of Object.entries(samples)) {
      const cpu = await run(`/${name}`, perSecond);
      if (round > 0) list.push(cpu);
    }
  }
  const before = worker.cpu();
  await worker.get("/collect");
  const handover = worker.cpu() - before;
  await worker.stop();
  closeSync(log);

  const added = (list: number[]) => median(list.map((cpu, round) => cpu - samples.none[round])).toFixed(1);
  const collected = (ROUNDS + 1) * seconds * perSecond;
  console.log(`CPU per request at ${perSecond}/s, median of ${ROUNDS} interleaved rounds of ${seconds} s`);
  console.table({
    "no event": { µs: median(samples.none).toFixed(1) },
    "log line only": { µs: median(samples.log).toFixed(1), "added µs": added(samples.log) },
    "one tenant": { µs: median(samples.one).toFixed(1), "added µs": added(samples.one) },
    "1,000 tenants": { µs: median(samples.many).toFixed(1), "added µs": added(samples.many) },
  });
  console.log(
    `Not included: moving ${collected} events from the inboxes to 1,000 new trails took ${(handover / 1e6).toFixed(1)} s of CPU, ` +
      `${(handover / collected).toFixed(1)} µs each. In service that happens every ${HANDOVER_SECONDS} s, for ${HANDOVER_SECONDS * perSecond} events.`,
  );
}

async function measurePages() {
  const dataDir = join(scratch, "pages");
  const gateway = await startGateway({ dataDir });
  try {
    const tenant = await gateway.createTenant();
    await gateway.kill("SIGTERM");
    const objectId = readdirSync(join(dataDir, "objects", "TenantObject"))
      .find((file) => /^[0-9a-f]{64}\./.test(file))
      .slice(0, 64);
    const worker = await startBenchWorker(dataDir, "ignore");
    const cpu = worker.cpu();
    const events = Number(values.events);
    for (let filled = 0; filled < events; filled += FILL_BATCH) await worker.get(`/fill/${objectId}/${FILL_BATCH}`);
    console.log(`Stored ${events} events, at ${((worker.cpu() - cpu) / events).toFixed(1)} µs of CPU each`);
    await worker.stop();
    await gateway.restart();

    const [oldest] = (await tenant.api("GET", "/audit?order=asc&kind=decision&limit=1")).body.events;
    const queries = {
      "no filter": "",
      "a tool (1 in 50)": "tool=tool_7",
      "refusals of a tool (1 in 4,850)": "tool=tool_7&decision=deny",
      "a user (1 in 10,000)": "subject=user-7",
      "a user and a tool that never meet": "subject=user-7&tool=tool_8",
      "the oldest request, by id": `requestId=${oldest.requestId}`,
      "the oldest events, by time": `until=${new Date(Date.parse(oldest.time) + 100).toISOString()}`,
    };
    const rows = {};
    for (const [name, query] of Object.entries(queries)) {
      const times = [];
      let found: number;
      for (let repeat = 0; repeat < 11; repeat++) {
        const start = performance.now();
        found = (await tenant.api("GET", `/audit?${query}`)).body.events.length;
        times.push(performance.now() - start);
      }
      rows[name] = {
        events: found,
        "median ms": median(times).toFixed(1),
        "slowest ms": Math.max(...times).toFixed(1),
      };
    }
    console.log("A page of up to 100 events, through the API");
    console.table(rows);
  } finally {
    await gateway.stop();
  }
}

try {
  const entryPoints = [join(import.meta.dirname, "audit-worker.ts")];
  await build({
    entryPoints,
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
