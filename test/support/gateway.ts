// Runs the built gateway through `sallyport serve`, as its users do.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Agent, fetch as undiciFetch } from "undici";
import { generatePolicyKey, signPolicy } from "../../src/policy/signing.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Without the settings of whoever runs the tests. */
export const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("SALLYPORT_")),
);

export interface GatewayOptions {
  /** By default a temporary folder, which `stop` removes. */
  dataDir?: string;
  port?: number;
  allowPrivateUpstreams?: boolean;
  /** For `serve`: SALLYPORT_GATEWAY_SECRET, SALLYPORT_GATEWAY_SECRET_PREVIOUS, SALLYPORT_OPERATOR_TOKEN. */
  env?: Record<string, string | undefined>;
  /** More flags for `serve`. */
  args?: string[];
}

export interface ApiOptions {
  token?: string;
  /** Sent as JSON, unless it is a string: that goes as it is, as application/jose unless `headers` says otherwise. */
  body?: unknown;
  headers?: Record<string, string>;
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;
export type TestTenant = Awaited<ReturnType<TestGateway["createTenant"]>>;

const loopback = new Agent({
  connect: { lookup: (_name, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]) },
});

/** `fetch` that sends every hostname to 127.0.0.1, since Node does not resolve *.localhost. */
export function fetchHost(url: string | URL, init: RequestInit = {}): Promise<Response> {
  return undiciFetch(url, { ...init, dispatcher: loopback });
}

export async function startGateway(initial: GatewayOptions = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "sallyport-"));
  const logFile = join(scratch, "stdout.log");
  const dataDir = initial.dataDir ?? join(scratch, "data");
  let options = { ...initial, dataDir };
  let running = await runServe(options, logFile).catch((error) => {
    rmSync(scratch, { recursive: true, force: true });
    throw error;
  });
  const { port } = running;
  const url = `http://localhost:${port}`;

  const { api, createTenant } = gatewayClient(url, () => gateway.operatorToken);

  const gateway = {
    url,
    port,
    dataDir,
    /** Of the `serve` process; workerd is its child. */
    get pid() {
      return running.pid;
    },
    get operatorToken(): string {
      return options.env?.SALLYPORT_OPERATOR_TOKEN ?? readFileSync(join(dataDir, "operator-token.key"), "utf8").trim();
    },
    /** Standard output so far, across restarts, then standard error since the last start. */
    logs: (): string => readFileSync(logFile, "utf8") + running.stderr(),
    api,
    createTenant,
    /** Sends a signal, SIGKILL by default, and resolves with the exit code. Keeps the data. */
    kill: (signal: NodeJS.Signals = "SIGKILL") => running.end(signal),
    /** Stops cleanly if still running, then starts on the same port and data, with any changed options. */
    async restart(changes: GatewayOptions = {}): Promise<void> {
      await running.end("SIGTERM");
      options = { ...options, ...changes, dataDir, port };
      running = await runServe(options, logFile);
    },
    async stop(): Promise<void> {
      await running.end("SIGTERM");
      rmSync(scratch, { recursive: true, force: true });
    },
  };
  return gateway;
}

/** Calls the API of the gateway at `url`. */
export function gatewayClient(url: string, operatorToken: () => string) {
  async function api(method: string, path: string, { token, body, headers }: ApiOptions = {}) {
    const raw = typeof body === "string";
    const response = await fetchHost(url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": raw ? "application/jose" : "application/json" }),
        ...headers,
      },
      body: raw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /[/+]json\b/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, body: isJson && text ? JSON.parse(text) : text };
  }

  async function createTenant(id = `t-${randomBytes(5).toString("hex")}`) {
    const { privateJwk, publicJwk } = await generatePolicyKey();
    const { apiKey } = accepted(
      await api("POST", "/v1/tenants", { token: operatorToken(), body: { id, policyKeys: [publicJwk] } }),
    );
    const tenantApi = (method: string, subpath: string, call: ApiOptions = {}) =>
      api(method, `/v1/tenants/${id}${subpath}`, { token: apiKey, ...call });
    let latest = 0;
    return {
      id,
      apiKey: apiKey as string,
      privateJwk,
      publicJwk,
      /** Calls /v1/tenants/{id}{subpath}, with the API key unless `token` is given. */
      api: tenantApi,
      mcpUrl: (upstream: string) => `${url}/mcp/${id}/${upstream}`,
      /** Signs and uploads the next version. Throws if the gateway refuses it. */
      async publish(policy: object): Promise<number> {
        const jws = await signPolicy({ tenant: id, version: latest + 1, ...policy }, privateJwk);
        latest = accepted(await tenantApi("PUT", "/policy", { body: jws })).version;
        return latest;
      },
      async token(request: object = {}): Promise<string> {
        return accepted(await tenantApi("POST", "/tokens", { body: { subject: "user-1", ...request } })).token;
      },
      /** Opens a view and returns the answer's body. Throws if the gateway refuses it. */
      async view(token: string, body: object) {
        return accepted(await tenantApi("POST", "/views", { token, body }));
      },
    };
  }

  return { api, createTenant };
}

function accepted({ status, body }) {
  if (status >= 300) throw new Error(`The gateway answered ${status}: ${JSON.stringify(body)}`);
  return body;
}

async function runServe(options: GatewayOptions & { dataDir: string }, logFile: string) {
  const { dataDir, port = 0, allowPrivateUpstreams = true, env, args = [] } = options;
  const flags = ["--port", String(port), "--data", dataDir, "--drain-seconds", "3", ...args];
  if (allowPrivateUpstreams) flags.push("--allow-private-upstreams");
  const log = openSync(logFile, "a");
  const child = spawn(process.execPath, [CLI, "serve", ...flags], {
    env: { ...userEnv, ...env },
    stdio: ["ignore", log, "pipe"],
  });
  closeSync(log);
  const killOnExit = () => child.kill("SIGKILL");
  process.on("exit", killOnExit);
  const closed = once(child, "close").finally(() => process.off("exit", killOnExit));

  let stderr = "";
  const boundPort = await new Promise<number>((resolve, reject) => {
    child.stderr.setEncoding("utf8").on("data", (chunk) => {
      stderr += chunk;
      const match = /listening on .*, port (\d+)/.exec(chunk);
      if (match) resolve(Number(match[1]));
    });
    closed.then(([code]) => reject(new Error(`serve ended with code ${code}: ${stderr}`)));
  });
  return {
    pid: child.pid as number,
    port: boundPort,
    stderr: () => stderr,
    async end(signal: NodeJS.Signals): Promise<number | null> {
      child.kill(signal);
      return (await closed)[0];
    },
  };
}
