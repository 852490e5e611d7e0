import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { afterAll } from "vitest";
import { findChromium } from "../../../scripts/toolchain.mjs";
import { profileArgs } from "../../support/browser.ts";
import { describeContainment } from "./containment.ts";

const profile = mkdtempSync(join(tmpdir(), "sallyport-profile-"));
const netLog = join(profile, "net.json");
afterAll(() => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));

describeContainment({
  // The WebRTC attempts end the app's process, which Playwright takes for the end of the whole page.
  launch: () =>
    puppeteer.launch({
      executablePath: findChromium(),
      ignoreDefaultArgs: true,
      pipe: true,
      args: [
        ...profileArgs(profile),
        `--log-net-log=${netLog}`,
        "--allow-loopback-in-peer-connection",
        "--disable-popup-blocking",
        "about:blank",
      ],
    }),
  hasResolved: (name) => readFileSync(netLog, "utf8").includes(name),
  leaks: {},
});
