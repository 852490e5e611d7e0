import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packageRoot } from "../../src/cli/package-root.ts";
import { startWorkerd } from "../../src/cli/serve/workerd.ts";
import { readWranglerConfig } from "../../src/cli/serve/workerd-config.ts";

export interface DemoGateway {
  url: string;
  operatorToken: string;
  /** Resolves when workerd has ended, for whatever reason. */
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

/** The built Worker, run as `sallyport serve` runs it, with fresh secrets and data that ends with it. */
export async function startGateway(): Promise<DemoGateway> {
  const dataDir = mkdtempSync(join(tmpdir(), "sallyport-demo-"));
  const removeData = (): void => rmSync(dataDir, { recursive: true, force: true });
  const operatorToken = randomBytes(32).toString("base64url");
  const workerd = await startWorkerd({
    script: join(packageRoot, readWranglerConfig().main),
    dataDir,
    allowPrivateUpstreams: true,
    stdout: "ignore",
    variables: (port) => ({
      GATEWAY_URL: `http://localhost:${port}`,
      SANDBOX_URL: `http://sandbox.localhost:${port}`,
      GATEWAY_SECRET: randomBytes(32).toString("base64url"),
      OPERATOR_TOKEN: operatorToken,
      ALLOW_PRIVATE_UPSTREAMS: "true",
    }),
  }).catch((error: unknown) => {
    removeData();
    throw error;
  });
  return {
    url: `http://localhost:${workerd.port}`,
    operatorToken,
    exited: workerd.exited,
    async stop() {
      // Nothing is kept, so there is nothing to wait for.
      await workerd.stop("SIGKILL");
      removeData();
    },
  };
}
