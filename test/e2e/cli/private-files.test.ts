import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writePrivateFile } from "../../../src/cli/private-files.ts";
import { generatePolicyKey } from "../../../src/policy/signing.ts";
import { createProject } from "../../support/cli.ts";

const KEYS = ".sallyport/acme@localhost_8787";
const SIGN = "policy sign --tenant acme --as-version 1";

/** A clone into which someone has copied a key. */
async function cloneWith(key: string) {
  const project = createProject();
  onTestFinished(project.remove);
  mkdirSync(join(project.folder, KEYS), { recursive: true });
  project.write(`${KEYS}/${key}`, (await generatePolicyKey()).privateJwk);
  project.write("policy.jsonc", {});
  return project;
}

test.each([
  ["reads", "policy.key", SIGN],
  ["writes", "api.key", "init acme --no-create"],
])("git ignores keys that were copied in by hand once a command %s one", async (_verb, key, command) => {
  const project = await cloneWith(key);
  await project.json(command);
  const git = (...args) => execFileSync("git", args, { cwd: project.folder, encoding: "utf8" });
  git("init", "--quiet");
  expect(git("ls-files", "--others", "--exclude-standard")).not.toContain(".sallyport");
});

test("a key is read where no .gitignore can be written, and one that is there stays", async () => {
  const project = await cloneWith("policy.key");
  const folder = join(project.folder, ".sallyport");
  chmodSync(folder, 0o500);
  const { code } = await project.run(SIGN);
  chmodSync(folder, 0o700);
  expect(code).toBe(0);

  project.write(".sallyport/.gitignore", "*.key\n");
  await project.json(SIGN);
  expect(project.read(".sallyport/.gitignore")).toBe("*.key\n");
});

test("a data folder with other files in it gets no .gitignore", async () => {
  const project = await cloneWith("policy.key");
  writePrivateFile(join(project.folder, "operator-token.key"), "secret");
  expect(existsSync(join(project.folder, ".gitignore"))).toBe(false);
});
