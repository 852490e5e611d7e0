// Type-checks each ts and tsx sample of README.md and docs/ against the package's built declarations, and passes
// the JSON and CEL samples to data-samples.ts, and the shell samples to shell-samples.ts.
// A TypeScript sample is written out at its own line number, so that an error points into the Markdown file.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DATA_LANGUAGES, dataFaults } from "./data-samples.ts";
import { SHELL_LANGUAGES, shellFaults } from "./shell-samples.ts";
import { root, scriptEnv } from "./toolchain.mjs";

const FENCE = /^( *)```(\w+)\n([\s\S]*?)^\1```/gm;
// Inside the package, so that samples can import "sallyport/…" by name.
const folder = join(root, "test-results", "samples");
rmSync(folder, { recursive: true, force: true });
mkdirSync(join(folder, "docs"), { recursive: true });

const pages = [".", "docs"]
  .flatMap((parent) => readdirSync(join(root, parent)).map((name) => join(parent, name)))
  .filter((name) => name.endsWith(".md"));
const samples = pages.flatMap((page) => {
  const markdown = readFileSync(join(root, page), "utf8");
  return [...markdown.matchAll(FENCE)].map(({ 2: language = "", 3: code = "", index }) => {
    return { page, line: markdown.slice(0, index).split("\n").length + 1, language, code };
  });
});

const data = samples.filter(({ language }) => DATA_LANGUAGES.includes(language));
const shell = samples.filter(({ language }) => SHELL_LANGUAGES.includes(language));
const faults = [...(await Promise.all(data.map(dataFaults))).flat(), ...shell.flatMap(shellFaults)];
console.log(faults.join("\n") || `${data.length} JSON and CEL samples and ${shell.length} shell samples are valid.`);

const typed = samples.filter(({ language }) => ["ts", "tsx", "typescript"].includes(language));
for (const [index, { page, line, language, code }] of typed.entries()) {
  writeFileSync(join(folder, `${page}.${index}.${language === "tsx" ? "tsx" : "ts"}`), "\n".repeat(line - 1) + code);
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
console.log(
  status === 0 ? `${typed.length} samples type-check.` : stdout?.replace(/\.md\.\d+\.tsx?\((\d+),\d+\)/g, ".md:$1"),
);
process.exitCode = status === 0 && faults.length === 0 ? 0 : 1;
