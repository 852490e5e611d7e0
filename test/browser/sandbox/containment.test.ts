import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { launchProfile } from "../../support/browser.ts";
import { describeContainment } from "./containment.ts";

const scratch = mkdtempSync(join(tmpdir(), "sallyport-netlog-"));
const netLog = join(scratch, "net.json");
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describeContainment({
  launch: () =>
    launchProfile({
      args: [`--log-net-log=${netLog}`, "--allow-loopback-in-peer-connection", "--disable-popup-blocking"],
    }),
  hasResolved: (name) => readFileSync(netLog, "utf8").includes(name),
  leaks: {},
});
