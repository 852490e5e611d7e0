#!/usr/bin/env node
import { Command } from "commander";
import { EXIT, Failure } from "./failure.ts";

const program = new Command("sallyport");
program
  .command("serve")
  .option("--port <port>", "", Number, 8787)
  .option("--host <address>", "", "127.0.0.1")
  .option("--data <dir>", "", ".sallyport/data")
  .option("--allow-private-upstreams")
  .option("--gateway-url <url>")
  .option("--sandbox-url <url>")
  .option("--upstream-ca <file>")
  .option("--drain-seconds <n>", "", Number, 20)
  .option("--inspector-port <port>", "", Number)
  .action(async (options) => (await import("./serve/serve.ts")).serve(options));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = EXIT[error.kind];
}
