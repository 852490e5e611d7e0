// Runs the built command in a project folder of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { CLI, userEnv } from "./gateway.ts";

/** `command` is what starts the program: by default this Node with the checkout's build. */
export function createProject(env = {}, command = [process.execPath, CLI]) {
  const folder = mkdtempSync(join(tmpdir(), "sallyport-project-"));
  const start = (args: string[], more = {}) =>
    spawn(command[0], [...command.slice(1), ...args], { cwd: folder, env: { ...userEnv, ...env, ...more } });

  /** A string of arguments is split at spaces. */
  async function run(args: string | string[], { input = "", env = {} } = {}) {
    const child = start(typeof args === "string" ? args.split(" ") : args, env);
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout, stderr };
  }

  return {
    folder,
    start,
    run,
    /** Runs with --json, and throws unless the command succeeds. */
    async json(args: string | string[], options = {}) {
      const all = [...(typeof args === "string" ? args.split(" ") : args), "--json"];
      const { code, stdout, stderr } = await run(all, options);
      if (code !== 0) throw new Error(`sallyport ${all.join(" ")} ended with ${code}: ${stderr}${stdout}`);
      return JSON.parse(stdout);
    },
    read: (file: string): string => readFileSync(join(folder, file), "utf8"),
    write: (file: string, content: string | Uint8Array | object): void =>
      writeFileSync(join(folder, file), content.constructor === Object ? JSON.stringify(content, null, 2) : content),
    remove: (): void => rmSync(folder, { recursive: true, force: true }),
  };
}
