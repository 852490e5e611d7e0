// Measures servers side by side: CPU per request and latency, as medians of interleaved rounds. Linux only.
import { readdirSync, readFileSync } from "node:fs";
import { Pool } from "undici";

export interface Sent {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** Throws unless the answer is right. */
  check(body: string, status: number): void;
}

export interface Arm {
  /** The process that is charged, with all its descendants. */
  pid: number;
  request(sequence: number): Sent;
  /** Finishes the work that a round put off, so that it is charged too. */
  settle?(): Promise<unknown>;
}

export interface Load {
  requests: number;
  connections: number;
  rounds?: number;
  /** Requests in the first round, which is not counted. V8 is still compiling until about 10,000. */
  warmUp?: number;
}

export interface Figures {
  cpuMs: number;
  p50Ms: number;
}

export function processTree(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean).map(Number),
  );
  return [pid, ...children.flatMap(processTree)];
}

/** The time on a CPU, user and kernel, of every thread. */
export function cpuMs(pid: number): number {
  const threads = processTree(pid).flatMap((id) =>
    readdirSync(`/proc/${id}/task`).map((task) => `/proc/${id}/task/${task}`),
  );
  return (
    threads.reduce((sum, thread) => sum + Number.parseInt(readFileSync(`${thread}/schedstat`, "utf8"), 10), 0) / 1e6
  );
}

export function residentMb(pid: number): number {
  const kib = (id: number): number => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]);
  return processTree(pid).reduce((sum, id) => sum + kib(id), 0) / 1024;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export const ms = (value: number): string => `${value.toFixed(value < 10 ? 3 : 0)} ms`;
export const times = (value: number): string => `${value.toFixed(2)}×`;

export function printTable(title: string, header: string[], rows: string[][]): void {
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string =>
    `| ${widths.map((width, column) => (row[column] ?? "").padEnd(width)).join(" | ")} |`;
  console.log(
    [`\n${title}\n`, line(header), line(widths.map((width) => "-".repeat(width))), ...rows.map(line)].join("\n"),
  );
}

let sequence = 0;

/** Sends to 127.0.0.1 whatever the URL's hostname, which becomes the Host header. */
export async function runRound(arm: Arm, { requests, connections }: Load): Promise<Figures> {
  const pool = new Pool(`http://127.0.0.1:${new URL(arm.request(0).url).port}`, { connections });
  const latencies: number[] = [];
  const before = cpuMs(arm.pid);
  let left = requests;
  const connection = async (): Promise<void> => {
    while (left-- > 0) {
      const { url, method = "POST", headers, body, check } = arm.request(++sequence);
      const { host, pathname, search } = new URL(url);
      const started = performance.now();
      const answer = await pool.request({ path: pathname + search, method, headers: { ...headers, host }, body });
      const text = await answer.body.text();
      latencies.push(performance.now() - started);
      check(text, answer.statusCode);
    }
  };
  await Promise.all(Array.from({ length: connections }, connection));
  await arm.settle?.();
  const cpu = cpuMs(arm.pid) - before;
  await pool.close();
  return { cpuMs: cpu / requests, p50Ms: median(latencies) };
}

/** The order turns each round. */
export async function compare<Name extends string>(
  arms: Record<Name, Arm>,
  load: Load,
): Promise<Record<Name, Figures>> {
  const entries = Object.entries<Arm>(arms).map(([name, arm]) => ({ name, arm, rounds: [] as Figures[] }));
  for (let round = 0; round <= (load.rounds ?? Number(process.env.BENCH_ROUNDS ?? 11)); round++) {
    for (const { arm, rounds } of round % 2 ? entries.toReversed() : entries) {
      const figures = await runRound(arm, round > 0 ? load : { ...load, requests: load.warmUp ?? load.requests });
      if (round > 0) rounds.push(figures);
    }
  }
  const medians = entries.map(({ name, rounds }) => [
    name,
    { cpuMs: median(rounds.map((round) => round.cpuMs)), p50Ms: median(rounds.map((round) => round.p50Ms)) },
  ]);
  return Object.fromEntries(medians);
}
