import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { Failure } from "../failure.ts";
import { type HttpAnswer, isLocal, sendHttp } from "../http.ts";
import { packageRoot } from "../package-root.ts";
import { OPERATOR_TOKEN_FILE } from "../private-files.ts";
import { remark, report } from "../terminal.ts";
import { lockDataFolder, storedSecret } from "./data-folder.ts";
import { startWorkerd, type Workerd } from "./workerd.ts";
import { readWranglerConfig } from "./workerd-config.ts";

/** After the calls' time is up, for the last write to the audit trail. */
const FLUSH_SECONDS = 2;
const MIN_EXPOSED_TOKEN_LENGTH = 24;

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
  json?: boolean;
}

/** Runs the gateway until a signal stops it. Standard output belongs to the Worker's log. */
export async function serve(options: ServeOptions): Promise<void> {
  const script = join(packageRoot, readWranglerConfig().main);
  if (!existsSync(script)) throw new Failure("usage", `${script} is missing. Run: npm run build`);
  if (!options.gatewayUrl !== !options.sandboxUrl) {
    throw new Failure("usage", "Give --gateway-url and --sandbox-url together.");
  }
  const certificates = options.upstreamCa ? [readFileSync(options.upstreamCa, "utf8")] : [];
  const lock = await lockDataFolder(options.data);
  const secrets = readSecrets(options);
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
      ALLOW_PRIVATE_UPSTREAMS: `${options.allowPrivateUpstreams ?? false}`,
    }),
  });
  const { GATEWAY_URL, SANDBOX_URL } = urls(workerd.port);
  const ask = (method: string, path: string): Promise<HttpAnswer> =>
    sendHttp(new URL(path, `${addressOf(options).origin}:${workerd.port}`), {
      method,
      // A malformed --gateway-url is for the Worker to report.
      headers: { host: URL.parse(GATEWAY_URL)?.host || "localhost", authorization: `Bearer ${secrets.OPERATOR_TOKEN}` },
      silenceSeconds: 0,
    });

  try {
    const health = await ask("GET", "/healthz");
    if (health.status !== 200) throw new Failure("usage", `Cannot start: ${JSON.parse(health.text).detail}`);
    const tokenFile = join(options.data, OPERATOR_TOKEN_FILE);
    remark(
      `Sallyport is listening on ${options.host}, port ${workerd.port}`,
      `  Gateway         ${GATEWAY_URL}`,
      `  Console         ${GATEWAY_URL}/console`,
      `  Sandbox         ${SANDBOX_URL}`,
      `  Operator token  in ${process.env.SALLYPORT_OPERATOR_TOKEN ? "SALLYPORT_OPERATOR_TOKEN" : tokenFile}`,
    );
    if (options.json)
      report(options, { kind: "listening", port: workerd.port, gatewayUrl: GATEWAY_URL, sandboxUrl: SANDBOX_URL }, []);
    const exit = await Promise.race([stopRequested, workerd.exited]);
    if (exit !== undefined) throw new Failure("unavailable", `workerd ended unexpectedly (${exit}).`);
    await drain(workerd, options.drainSeconds, () => ask("POST", `/v1/flush?drainSeconds=${options.drainSeconds}`));
  } finally {
    await workerd.stop("SIGKILL");
  }
}

function addressOf({ host }: ServeOptions): URL {
  return new URL(`http://${isIPv6(host) ? `[${host}]` : host}`);
}

/** The Worker judges the gateway secret. Only here is it known who can reach the operator's routes. */
function readSecrets(options: ServeOptions): Record<string, string> {
  const { SALLYPORT_OPERATOR_TOKEN, SALLYPORT_GATEWAY_SECRET, SALLYPORT_GATEWAY_SECRET_PREVIOUS } = process.env;
  const operatorToken = SALLYPORT_OPERATOR_TOKEN?.trim() || storedSecret(options.data, OPERATOR_TOKEN_FILE);
  const isExposed = options.gatewayUrl !== undefined || !isLocal(addressOf(options));
  if (isExposed && operatorToken.length < MIN_EXPOSED_TOKEN_LENGTH) {
    const advice = `give it ${MIN_EXPOSED_TOKEN_LENGTH} or more random characters (openssl rand -base64 32).`;
    throw new Failure("usage", `Cannot start: the operator token is too weak for a gateway beyond loopback: ${advice}`);
  }
  return {
    OPERATOR_TOKEN: operatorToken,
    GATEWAY_SECRET: SALLYPORT_GATEWAY_SECRET ?? storedSecret(options.data, "gateway-secret.key"),
    ...(SALLYPORT_GATEWAY_SECRET_PREVIOUS && { GATEWAY_SECRET_PREVIOUS: SALLYPORT_GATEWAY_SECRET_PREVIOUS }),
  };
}

/** Later signals change nothing, as npm passes on a Ctrl-C that the terminal has already delivered. */
function nextStopSignal(): Promise<undefined> {
  return new Promise((done) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => done(undefined));
  });
}

/** The Worker ends its calls and stores their audit events; then workerd finishes the answers still on their way. */
async function drain(workerd: Workerd, seconds: number, flush: () => Promise<HttpAnswer>): Promise<void> {
  const deadline = setTimeout(() => workerd.stop("SIGKILL"), (seconds + FLUSH_SECONDS) * 1000);
  const flushed = await flush().catch(() => undefined);
  if (flushed?.status !== 204) remark("The last audit events may be in the log only: the trail could not be flushed.");
  await workerd.stop();
  clearTimeout(deadline);
}
