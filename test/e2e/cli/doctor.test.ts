import { expect, onTestFinished, test } from "vitest";
import { createProject } from "../../support/cli.ts";
import { startGateway } from "../../support/gateway.ts";

test("doctor takes 127.0.0.1 as a gateway's public address, and still notices another port", async () => {
  const project = createProject();
  onTestFinished(project.remove);
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  const reached = `http://127.0.0.1:${gateway.port}`;
  const statuses = async () => {
    const { findings } = JSON.parse((await project.run(`doctor ${reached} --json`)).stdout);
    return findings.filter(({ check }) => check === "gateway").map(({ status }) => status);
  };
  const announce = (url: string) =>
    gateway.restart({ args: ["--gateway-url", url, "--sandbox-url", `http://sandbox.localhost:${gateway.port}`] });

  expect(await statuses()).toEqual(["ok"]);
  await announce(reached);
  expect(await statuses()).toEqual(["ok"]);
  await announce("http://127.0.0.1:1");
  expect(await statuses()).toEqual(["ok", "failed"]);
});
