import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../../scripts/toolchain.mjs";
import { createProject } from "../../support/cli.ts";

test.each(["scripts/console-assets.mjs", "tsconfig.console.json"])("a change to %s makes dist/ stale", (source) => {
  const { folder, write, remove } = createProject();
  onTestFinished(remove);
  for (const name of ["src", "sandbox-origin", "scripts", "dist"]) mkdirSync(join(folder, name));
  cpSync(join(root, "scripts/toolchain.mjs"), join(folder, "scripts/toolchain.mjs"));
  write("scripts/build.mjs", 'import { writeFileSync } from "node:fs"; writeFileSync("built", "");');
  for (const file of [source, "dist/worker.js", "dist/cli.js", "dist/lib"]) write(file, "");
  const builds = () => {
    execFileSync(process.execPath, ["-e", 'import("./scripts/toolchain.mjs").then((t) => t.ensureBuild())'], {
      cwd: folder,
    });
    return existsSync(join(folder, "built"));
  };

  expect(builds()).toBe(false);
  const later = new Date(Date.now() + 60_000);
  utimesSync(join(folder, source), later, later);
  expect(builds()).toBe(true);
});
