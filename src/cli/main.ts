#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, Failure, hasCode } from "./failure.ts";
import { remark, report } from "./terminal.ts";
import { createProgram } from "./usage/program.ts";

// A reader such as `head` has seen enough.
process.stdout.on("error", (error) => {
  if (hasCode(error, "EPIPE")) process.exit();
  throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError && error.exitCode === 0))
    fail(asFailure(error), error instanceof CommanderError);
}

function fail({ kind, message, lines, details }: Failure, isPrinted: boolean): void {
  if (process.argv.includes("--json")) report({ json: true }, { error: { kind, message, ...details } }, []);
  if (!isPrinted) remark(...lines);
  process.exitCode = EXIT[kind];
}

/** Anything else is a bug, and keeps its stack trace. */
function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const isLocal = error instanceof CommanderError || (error instanceof Error && "syscall" in error);
  if (isLocal) return new Failure("usage", error.message);
  throw error;
}
