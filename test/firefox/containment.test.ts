import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { afterAll } from "vitest";
import { describeContainment } from "../browser/sandbox/containment.ts";

const logs = mkdtempSync(join(tmpdir(), "sallyport-firefox-"));
afterAll(() => rmSync(logs, { recursive: true, force: true }));

describeContainment({
  launch: () =>
    puppeteer.launch({
      browser: "firefox",
      executablePath: process.env.FIREFOX_PATH ?? "/usr/bin/firefox-esr",
      env: { ...process.env, MOZ_LOG: "sync,nsHostResolver:4", MOZ_LOG_FILE: join(logs, "dns") },
      extraPrefsFirefox: {
        // Nothing leaves the machine: only loopback names resolve, and WebRTC does not announce itself.
        "network.dns.disabled": true,
        "network.proxy.type": 0,
        "media.peerconnection.ice.obfuscate_host_addresses": false,
        // What automation turns off, and what must be on for a control to reach loopback.
        "network.http.speculative-parallel-limit": 20,
        "network.dns.disablePrefetch": false,
        "network.prefetch-next": true,
        "network.prefetch-next.aggressive": true,
        "browser.send_pings": true,
        "media.peerconnection.ice.loopback": true,
      },
    }),
  hasResolved: (name) => readdirSync(logs).some((file) => readFileSync(join(logs, file), "utf8").includes(name)),
  // Firefox has no `Connection-Allowlist`.
  leaks: {
    preconnect: "packets",
    "dns-prefetch": "packets",
    "WebRTC over STUN": "packets",
    "WebRTC over TURN": "packets",
  },
});
