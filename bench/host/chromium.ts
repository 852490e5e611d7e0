import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findChromium } from "../../scripts/toolchain.mjs";
import { profileArgs } from "../../test/support/browser.ts";

export interface UndrivenChromium extends AsyncDisposable {
  exited: Promise<unknown>;
}

/** Opens `url` with no debugger attached, which would slow every new frame. The page must report by itself. */
export function openUndriven(url: string): UndrivenChromium {
  const profile = mkdtempSync(join(tmpdir(), "sallyport-bench-"));
  const browser = spawn(findChromium(), [...profileArgs(profile), "--remote-debugging-pipe", url], {
    // Headless Chromium stays open only while it has a pipe. Nothing is sent on it.
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const exited = once(browser, "exit");
  return {
    exited,
    async [Symbol.asyncDispose]() {
      browser.kill();
      await exited;
      rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
