import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, constants, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure, hasCode } from "../failure.ts";
import { makePrivateFolder, readPrivateFile, writePrivateFile } from "../private-files.ts";

/** Long enough for a killed predecessor to finish dying. */
const LOCK_PATIENCE_MS = 1500;
const MACOS_O_EXLOCK = 0x20;

/**
 * Creates the folder and takes an advisory lock on it, held by the descriptor returned and by every copy of it.
 * The kernel releases the lock when the last holder dies, so there is never a stale one to clean up.
 */
export async function lockDataFolder(dataDir: string): Promise<number> {
  makePrivateFolder(dataDir);
  const deadline = Date.now() + LOCK_PATIENCE_MS;
  do {
    const lock = tryLock(join(dataDir, "lock"));
    if (lock !== undefined) return lock;
    await sleep(50);
  } while (Date.now() < deadline);
  throw new Failure("conflict", `The data folder ${dataDir} is in use by another process. Stop it, or change --data.`);
}

// Node has no flock(2). macOS offers it as a flag of open(2), and Linux as a command that locks our descriptor.
function tryLock(path: string): number | undefined {
  const flags = constants.O_RDWR | constants.O_CREAT;
  if (process.platform === "darwin") {
    try {
      return openSync(path, flags | constants.O_NONBLOCK | MACOS_O_EXLOCK, 0o600);
    } catch (error) {
      if (hasCode(error, "EAGAIN")) return undefined;
      throw error;
    }
  }
  const descriptor = openSync(path, flags, 0o600);
  const { status, error } = spawnSync("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "inherit", descriptor] });
  if (error) throw new Failure("usage", "serve needs the flock command: install util-linux.");
  if (status === 0) return descriptor;
  closeSync(descriptor);
  return undefined;
}

/** The secret in the file `name`, generated on first use. Call it only while holding the folder's lock. */
export function storedSecret(dataDir: string, name: string): string {
  const path = join(dataDir, name);
  if (!existsSync(path)) writePrivateFile(path, randomBytes(32).toString("base64url"));
  return readPrivateFile(path) as string;
}
