import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { hasCode } from "./failure.ts";

// Files that hold a secret end in .key, which a Vite dev server in the same folder refuses to serve.

export const PRIVATE_FOLDER = ".sallyport";
export const DEFAULT_DATA_FOLDER = join(PRIVATE_FOLDER, "data");
export const OPERATOR_TOKEN_FILE = "operator-token.key";

/** Creates a folder that only its owner can enter and that git ignores. Someone's own, with files in it, is left alone. */
export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (readdirSync(folder).length === 0) ignoreAll(folder);
  keepFromGit(folder);
}

/** Keys may be copied into .sallyport/ by hand, so any use of a path in it makes up for a missing .gitignore. */
function keepFromGit(path: string): void {
  if (!(resolve(path) + sep).startsWith(resolve(PRIVATE_FOLDER) + sep)) return;
  try {
    ignoreAll(PRIVATE_FOLDER);
  } catch {
    // The folder is absent or read-only, as a mounted secret is.
  }
}

function ignoreAll(folder: string): void {
  try {
    writeFileSync(join(folder, ".gitignore"), "*\n", { flag: "wx" });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

/** Writes a file with mode 0600, and renames it into place so that a crash cannot leave half a secret. */
export function writePrivateFile(path: string, text: string): void {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${process.pid}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, `${text}\n`, { mode: 0o600, flag: "wx", flush: true });
  renameSync(draft, path);
}

export function readPrivateFile(path: string): string | undefined {
  keepFromGit(path);
  return existsSync(path) ? readFileSync(path, "utf8").trim() : undefined;
}
