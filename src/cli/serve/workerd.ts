import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type AddressInfo, createServer, isIPv6 } from "node:net";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { Failure, hasCode } from "../failure.ts";
import { workerdConfig } from "./workerd-config.ts";

export interface WorkerdOptions {
  /** The path of a bundled ES module. */
  script: string;
  dataDir: string;
  host?: string;
  /** 0, the default, picks a free port. */
  port?: number;
  /** The Worker's variables and secrets, which may depend on the port. */
  variables?: (port: number) => Record<string, string>;
  /** False for a script that does not export the gateway's Durable Object classes. */
  durableObjects?: boolean;
  allowPrivateUpstreams?: boolean;
  certificates?: string[];
  /** Opens the V8 inspector on this loopback port. */
  inspectorPort?: number;
  /** A descriptor for the Worker's log lines. By default workerd writes them straight to our standard output. */
  stdout?: number | "ignore";
  /** A descriptor that workerd keeps open for as long as it lives. */
  lock?: number;
}

export interface Workerd {
  pid: number;
  port: number;
  /** Resolves with the exit code or signal. */
  exited: Promise<number | string>;
  /** SIGTERM, the default, stops accepting connections and lets open requests finish. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const CONTROL_FD = 3;
const LIFELINE_FD = 4;
const PORT_ATTEMPTS = 3;
const SIGNAL_INTERVAL_MS = 20;

// The shell becomes workerd and leaves behind a sleeping watcher on a pipe that only we write to. If we die,
// even by SIGKILL, the pipe closes and the watcher kills workerd. Ctrl-C reaches the whole process group, so
// workerd ignores it and waits for our orderly stop.
const WITH_LIFELINE = `trap '' INT
(trap '' TERM HUP; read -r _ <&${LIFELINE_FD} || kill -KILL $$) >/dev/null 2>&1 3>&- 5>&- &
exec "$@" ${LIFELINE_FD}<&-`;

/** Runs a Worker on workerd, configured as wrangler.toml says, and resolves once it listens. */
export async function startWorkerd(options: WorkerdOptions): Promise<Workerd> {
  const host = options.host ?? "127.0.0.1";
  for (let attempt = 1; ; attempt++) {
    // The Worker must know its own URL, so the port is chosen first. Another process may take it in between.
    const port = await freePort(host, options.port ?? 0);
    const started = await launch(options, host, port);
    if (started) return started;
    if (options.port || attempt === PORT_ATTEMPTS) {
      throw new Failure("unavailable", "workerd did not start. Its own message is above.");
    }
  }
}

/** Checks that `port` can be listened on; for 0, finds one that can. */
export async function freePort(host: string, port: number): Promise<number> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  try {
    await once(server, "listening");
  } catch (error) {
    if (hasCode(error, "EADDRINUSE")) throw new Failure("conflict", `Port ${port} is in use. Choose another --port.`);
    throw new Failure("usage", `Cannot listen on ${host}, port ${port}: ${(error as Error).message}`);
  }
  const address = server.address() as AddressInfo;
  await once(server.close(), "close");
  return address.port;
}

async function launch(options: WorkerdOptions, host: string, port: number): Promise<Workerd | undefined> {
  const variables = options.variables?.(port) ?? {};
  const objects = resolve(options.dataDir, "objects");
  const configFile = join(options.dataDir, "workerd.capnp");
  mkdirSync(objects, { recursive: true, mode: 0o700 });
  writeFileSync(
    configFile,
    workerdConfig({
      module: basename(options.script),
      variables: Object.keys(variables),
      durableObjects: options.durableObjects ?? true,
      allowPrivateUpstreams: options.allowPrivateUpstreams ?? false,
      certificates: options.certificates ?? [],
    }),
  );

  const child = spawnTied(options, { ...process.env, ...variables }, [
    "serve",
    resolve(configFile),
    `--import-path=${dirname(resolve(options.script))}`,
    `--socket-addr=http=${isIPv6(host) ? `[${host}]` : host}:${port}`,
    `--directory-path=objects=${objects}`,
    `--control-fd=${CONTROL_FD}`,
    ...(options.inspectorPort === undefined ? [] : [`--inspector-addr=127.0.0.1:${options.inspectorPort}`]),
  ]);
  const exited = once(child, "exit").then(([code, signal]): number | string => code ?? signal);
  const listening = new Promise<true>((done) => {
    (child.stdio[CONTROL_FD] as Readable).on("data", (events) => String(events).includes('"http"') && done(true));
  });
  if ((await Promise.race([listening, exited])) !== true) return undefined;

  return {
    pid: child.pid as number,
    port,
    exited,
    async stop(signal = "SIGTERM") {
      // The first SIGTERM only starts the shutdown delay, and two in quick succession may arrive as one.
      const repeat = setInterval(() => child.kill(signal), SIGNAL_INTERVAL_MS);
      child.kill(signal);
      await exited;
      clearInterval(repeat);
    },
  };
}

/** Starts workerd so that it cannot outlive this process. */
function spawnTied(options: WorkerdOptions, env: NodeJS.ProcessEnv, args: string[]): ChildProcess {
  const binary: string = createRequire(import.meta.url)("workerd").default;
  // Node makes a pipe non-blocking when it first opens a stream on it, and spawning makes it blocking again.
  // In the other order, workerd would drop log lines whenever their reader fell behind.
  void [process.stdout, process.stderr];
  const child = spawn("/bin/sh", ["-c", WITH_LIFELINE, "sallyport", binary, ...args], {
    env,
    stdio: ["ignore", options.stdout ?? "inherit", "pipe", "pipe", "pipe", options.lock ?? "ignore"],
  });
  createInterface({ input: child.stderr as Readable }).on("line", (line) => {
    // `stop` cuts this delay short, so the notice would only mislead.
    if (!line.includes("(shutdownDelayMs)")) process.stderr.write(`${line}\n`);
  });
  const lifeline = child.stdio[LIFELINE_FD] as Writable;
  lifeline.on("error", () => {}); // The watcher is gone already, so there is nobody to dismiss.
  child.on("exit", () => lifeline.end("\n"));
  return child;
}
