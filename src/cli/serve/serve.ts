import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Failure } from "../failure.ts";
import { packageRoot } from "../package-root.ts";
import { OPERATOR_TOKEN_FILE } from "../private-files.ts";
import { lockDataFolder, storedSecret } from "./data-folder.ts";
import { startWorkerd, type Workerd } from "./workerd.ts";
import { readWranglerConfig } from "./workerd-config.ts";

export interface ServeOptions {
  port: number;
  host: string;
  data: string;
  allowPrivateUpstreams?: boolean;
  gatewayUrl?: string;
  sandboxUrl?: string;
  upstreamCa?: string;
  drainSeconds: number;
  inspectorPort?: number;
}

/** Runs the gateway until a signal stops it. Standard output belongs to the Worker's log. */
export async function serve(options: ServeOptions): Promise<void> {
  const script = join(packageRoot, readWranglerConfig().main);
  if (!existsSync(script)) throw new Failure("usage", `${script} is missing. Run: npm run build`);
  const certificates = options.upstreamCa ? [readFileSync(options.upstreamCa, "utf8")] : [];
  const lock = await lockDataFolder(options.data);
  const secrets = readSecrets(options.data);
  const urls = (port: number) => ({
    GATEWAY_URL: options.gatewayUrl ?? `http://localhost:${port}`,
    SANDBOX_URL: options.sandboxUrl ?? `http://sandbox.localhost:${port}`,
  });

  const stopRequested = nextStopSignal();
  const workerd = await startWorkerd({
    ...options,
    script,
    dataDir: options.data,
    certificates,
    lock,
    variables: (port) => ({
      ...urls(port),
      ...secrets,
      ALLOW_PRIVATE_UPSTREAMS: String(options.allowPrivateUpstreams ?? false),
    }),
  });
  const { GATEWAY_URL, SANDBOX_URL } = urls(workerd.port);
  const ask = async (method: string, path: string): Promise<IncomingMessage> => {
    const headers = { host: new URL(GATEWAY_URL).host, authorization: `Bearer ${secrets.OPERATOR_TOKEN}` };
    const outgoing = request({ host: options.host, port: workerd.port, method, path, headers, agent: false });
    return (await once(outgoing.end(), "response"))[0];
  };

  const health = await ask("GET", "/healthz");
  const healthReport = await text(health);
  if (health.statusCode !== 200) {
    await workerd.stop("SIGKILL");
    throw new Failure("usage", `The gateway refuses this configuration: ${healthReport}`);
  }
  const tokenSource = process.env.SALLYPORT_OPERATOR_TOKEN
    ? "SALLYPORT_OPERATOR_TOKEN"
    : join(options.data, OPERATOR_TOKEN_FILE);
  console.error(`Sallyport is listening on ${options.host}, port ${workerd.port}
  Gateway         ${GATEWAY_URL}
  Sandbox         ${SANDBOX_URL}
  Operator token  in ${tokenSource}`);

  const exit = await Promise.race([stopRequested, workerd.exited]);
  if (exit !== undefined) throw new Failure("unavailable", `workerd ended unexpectedly (${exit}).`);
  await drain(workerd, options.drainSeconds, async () => (await ask("POST", "/v1/flush?stopping=true")).resume());
}

function readSecrets(dataDir: string): Record<string, string> {
  const { SALLYPORT_OPERATOR_TOKEN, SALLYPORT_GATEWAY_SECRET, SALLYPORT_GATEWAY_SECRET_PREVIOUS } = process.env;
  return {
    OPERATOR_TOKEN: SALLYPORT_OPERATOR_TOKEN ?? storedSecret(dataDir, OPERATOR_TOKEN_FILE),
    GATEWAY_SECRET: SALLYPORT_GATEWAY_SECRET ?? storedSecret(dataDir, "gateway-secret"),
    ...(SALLYPORT_GATEWAY_SECRET_PREVIOUS && { GATEWAY_SECRET_PREVIOUS: SALLYPORT_GATEWAY_SECRET_PREVIOUS }),
  };
}

function nextStopSignal(): Promise<undefined> {
  return new Promise((done) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => done(undefined));
  });
}

async function drain(workerd: Workerd, seconds: number, flushAudit: () => Promise<unknown>): Promise<void> {
  const deadline = setTimeout(() => workerd.stop("SIGKILL"), seconds * 1000);
  await flushAudit().catch((error) => console.error(`The audit trail was not flushed: ${error.message}`));
  await workerd.stop();
  clearTimeout(deadline);
}
