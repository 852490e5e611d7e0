// Judges the shell samples of the docs without running them: their syntax, each use of the command, and npm scripts.
import { spawnSync } from "node:child_process";
import type { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { createProgram } from "../src/cli/usage/program.ts";
import type { Sample } from "./data-samples.ts";

export const SHELL_LANGUAGES = ["sh", "console"];

const OUR_COMMAND = /(?:^|\$\()(?:npx )?sallyport ([^#)\n]*)/g;
const NPM_SCRIPT = /\bnpm run ([\w:-]+)/g;

/** Each fault as `page:line: message`. */
export function shellFaults({ page, line, language, code }: Sample): string[] {
  // In a transcript, only what follows a prompt was typed.
  const typed = code.split("\n").map((text) => (language === "sh" ? text : (/^\$ (.*)/.exec(text)?.[1] ?? "")));
  const syntax = spawnSync("sh", ["-n"], { input: typed.join("\n"), encoding: "utf8" });
  if (syntax.status !== 0) return [`${page}:${line}: ${syntax.stderr.trim()}`];
  return typed.flatMap((text, index) => lineFaults(text.trim()).map((fault) => `${page}:${line + index}: ${fault}`));
}

function lineFaults(text: string): string[] {
  const scripts = Array.from(text.matchAll(NPM_SCRIPT), ([, name = ""]) => name);
  return [
    ...[...text.matchAll(OUR_COMMAND)].flatMap(([, words = ""]) => usageFaults(words.trim().split(/\s+/))),
    ...scripts.filter((name) => !(name in manifest.scripts)).map((name) => `There is no script "${name}"`),
  ];
}

function usageFaults(words: string[]): string[] {
  try {
    withoutEffects(createProgram()).parse(words, { from: "user" });
    return [];
  } catch (error) {
    return [(error as Error).message];
  }
}

function withoutEffects(command: Command): Command {
  command.configureOutput({ writeErr() {} });
  if (command.commands.length === 0) command.action(() => {});
  for (const child of command.commands) withoutEffects(child);
  return command;
}
