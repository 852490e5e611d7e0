import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { processTree } from "../../../bench/harness.ts";
import { startGateway } from "../../support/gateway.ts";
import { LONG, report, SEED, size } from "./size.ts";

test("kill -9 during writes loses nothing that was acknowledged", LONG, async () => {
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  const checks = [];
  const created = async (answer) => {
    const { status, body } = await answer;
    if (status >= 300) throw new Error(`Answered ${status}`);
    return body;
  };

  /** Writes until the gateway dies, and leaves a check behind for each write that it acknowledged. */
  async function write() {
    for (;;) {
      const tenant = await gateway.createTenant();
      const read = (path, token) => created(tenant.api("GET", path, token && { token }));
      checks.push(() => read("/keys"));
      for (let step = 0; step < 3; step++) {
        const hostOrigins = [`https://host-${step}.example.com`];
        const version = await tenant.publish({ hostOrigins });
        checks.push(async () =>
          expect((await read(`/policy/versions/${version}`)).policy).toMatchObject({ hostOrigins }),
        );
        await created(tenant.api("PUT", `/secrets/secret-${step}`, { body: { value: "value" } }));
        checks.push(async () => expect(JSON.stringify(await read("/secrets"))).toContain(`secret-${step}`));
        const token = await tenant.token({ subject: `user-${step}` });
        await read("/upstreams", token);
        await created(tenant.api("POST", "/revocations", { body: { subject: `user-${step}` } }));
        checks.push(() => expect(read("/upstreams", token)).rejects.toThrow("401"));
      }
    }
  }

  const delays = await fc.sample(fc.noBias(fc.nat(300)), { seed: SEED, numRuns: size(3, 50) });
  for (const delay of delays) {
    const before = checks.length;
    const writers = Promise.allSettled(Array.from({ length: 4 }, write));
    await expect.poll(() => checks.length, { timeout: 30_000 }).toBeGreaterThan(before + 8);
    await sleep(delay);
    for (const pid of processTree(gateway.pid).slice(1, 2)) process.kill(pid, "SIGKILL");
    await gateway.kill();
    for (const { reason } of await writers) expect(reason.message).toMatch(/fetch failed|terminated/);
    await gateway.restart();
  }
  for (const check of checks) await check();
  report(`${delays.length} kills, ${checks.length} acknowledged writes, all found`);
});
