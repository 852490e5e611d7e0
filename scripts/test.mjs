// `npm test`: every check, then every vitest project. With arguments, only the vitest run that they select.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { root, scriptEnv } from "./toolchain.mjs";

const CHECKS = {
  lint: "biome check --error-on-warnings .",
  "type check": "npm run --silent typecheck",
  build: "npm run --silent prepare",
  "samples in the docs": "node scripts/check-samples.mjs",
  "deployment dry run": "wrangler deploy --dry-run --outdir .wrangler/dry-run",
};
const report = join(root, "test-results", "vitest.json");
const filters = process.argv.slice(2);

/** @param {string} name @param {string[]} commandLine */
function passes(name, [command = "", ...args]) {
  console.log(`\n── ${name}`);
  return spawnSync(command, args, { cwd: root, env: scriptEnv, stdio: "inherit" }).status === 0;
}

const failedChecks = Object.entries(filters.length > 0 ? {} : CHECKS)
  .filter(([name, commandLine]) => !passes(name, commandLine.split(" ")))
  .map(([name]) => name);

rmSync(report, { force: true });
const vitest = ["vitest", "run", "--reporter=default", "--reporter=json", `--outputFile.json=${report}`, ...filters];
const vitestPassed = passes("tests", vitest);
const { numPassedTests = 0, numFailedTests = 0 } = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")) : {};
// A file that cannot load, or an unhandled error, fails the run without failing a test.
if (!vitestPassed && numFailedTests === 0) failedChecks.push("vitest");

if (failedChecks.length > 0) console.log(`\nFailed: ${failedChecks.join(", ")}`);
const failed = numFailedTests + failedChecks.length;
console.log(`${numPassedTests} passed, ${failed} failed`);
process.exitCode = failed === 0 ? 0 : 1;
