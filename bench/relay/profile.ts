// Where a small call's CPU goes, from samples of native stacks. Needs Linux's `perf`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Arm, printTable, processTree, runRound } from "../harness.ts";
import { type Rig, SMALL } from "./rig.ts";

const ROUNDS = 20;

/** A sample goes to the first part that has a frame on its stack. */
const PARTS: [string, RegExp][] = [
  ["Collecting garbage", /CollectGarbage|Sweep|Marking|Scaveng|MinorGC/],
  ["Compiling", /maglev|compiler::|Compile/],
  ["The trail's SQLite", /sqlite|Sqlite|SqlStorage|DurableObjectStorage/],
  ["The log line", /consoleDecorator|vfs_write[\s\S]*_IO_|ext4_|shmem_/],
  ["The timer and the abort listener", /Timeout|EventTarget|AbortSignal/],
  ["`fetch`", /ServiceWorkerGlobalScope::fetch|fetchImpl|RequestInitializerDict/],
  ["Headers, bodies and other calls into the runtime", /CallApiCallback|CallApiGetter|HandleApiConstruct/],
  ["JavaScript: parsing, checks, the event", /Builtins_(JSEntry|JSRunMicrotasksEntry)/],
  ["Sockets, HTTP and the event loop", /./],
];

function samplesByPart(file: string): number[] {
  const text = execFileSync("perf", ["script", "-i", file, "-F", "comm,ip,sym"], { maxBuffer: 2 ** 30 }).toString();
  const parts = text.split("\n\n").map((stack) => PARTS.findIndex(([, frame]) => frame.test(stack)));
  return PARTS.map((_, index) => parts.filter((part) => part === index).length);
}

export async function profile(rig: Rig): Promise<void> {
  const arms: Arm[] = [await rig.floor("legacy json"), rig.ours(await (await rig.tenantOn("legacy json")).client())];
  for (const arm of arms) await runRound(arm, { ...SMALL, requests: SMALL.warmUp });
  const folder = mkdtempSync(join(tmpdir(), "sallyport-profile-"));
  const recorders = arms.map(({ pid }, index) => {
    const options = ["-q", "-g", "-e", "cpu-clock", "-F", "1000", "-o", join(folder, String(index))];
    return spawn("perf", ["record", ...options, "-p", processTree(pid).join()], { stdio: "inherit" });
  });
  await Promise.all(recorders.map((recorder) => once(recorder, "spawn")));
  // It takes a moment to attach.
  await new Promise((resolve) => setTimeout(resolve, 2000));
  for (let round = 0; round < ROUNDS; round++) for (const arm of arms) await runRound(arm, SMALL);
  await Promise.all(recorders.map((recorder) => recorder.kill("SIGINT") && once(recorder, "exit")));

  const counts = arms.map((_, index) => samplesByPart(join(folder, String(index))));
  rmSync(folder, { recursive: true });
  const totals = counts.map((parts) => parts.reduce((sum, count) => sum + count));
  const share = (count: number): string => (count / totals[0]).toFixed(2);
  const rows = PARTS.map(([name], index) => [name, ...counts.map((parts) => share(parts[index]))]);
  printTable(
    "A small call's CPU, where all of the floor's is 1",
    ["Part", "Floor", "Sallyport"],
    [...rows.reverse(), ["All", ...totals.map(share)]],
  );
}
