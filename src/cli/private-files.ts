import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

// Files that hold a secret end in .key, which a Vite dev server in the same folder refuses to serve.

export const DEFAULT_DATA_FOLDER = join(".sallyport", "data");
export const OPERATOR_TOKEN_FILE = "operator-token.key";

/** Creates a folder that only its owner can enter and that git ignores. One with files in it is left as it is. */
export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (readdirSync(folder).length === 0) writeFileSync(join(folder, ".gitignore"), "*\n");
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
  return existsSync(path) ? readFileSync(path, "utf8").trim() : undefined;
}
