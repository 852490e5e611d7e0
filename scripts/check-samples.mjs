// Type-checks each ts and tsx sample of README.md and docs/ against the package's built declarations.
// A sample is written out at its own line number, so that an error points into the Markdown file.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, scriptEnv } from "./toolchain.mjs";

const FENCE = /^( *)```(ts|tsx|typescript)\n([\s\S]*?)^\1```/gm;
// Inside the package, so that samples can import "sallyport/…" by name.
const folder = join(root, "test-results", "samples");
rmSync(folder, { recursive: true, force: true });
mkdirSync(join(folder, "docs"), { recursive: true });

const pages = [".", "docs"]
  .flatMap((parent) => readdirSync(join(root, parent)).map((name) => join(parent, name)))
  .filter((name) => name.endsWith(".md"));
let count = 0;
for (const page of pages) {
  const markdown = readFileSync(join(root, page), "utf8");
  for (const { 2: language, 3: code, index } of markdown.matchAll(FENCE)) {
    const padding = "\n".repeat(markdown.slice(0, index).split("\n").length);
    writeFileSync(join(folder, `${page}.${++count}.${language === "tsx" ? "tsx" : "ts"}`), padding + code);
  }
}

const compilerOptions = {
  lib: ["esnext", "dom"],
  types: ["node"],
  jsx: "react-jsx",
  moduleDetection: "force",
  noUnusedLocals: false,
};
writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: "../../tsconfig.base.json", compilerOptions }));
const { status, stdout } = spawnSync("tsc", ["--pretty", "false"], { cwd: folder, env: scriptEnv, encoding: "utf8" });
console.log(status === 0 ? `${count} samples type-check.` : stdout?.replace(/\.md\.\d+\.tsx?\((\d+),\d+\)/g, ".md:$1"));
process.exitCode = status ?? 1;
