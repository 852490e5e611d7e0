import { createInterface } from "node:readline/promises";
import { text } from "node:stream/consumers";
import { styleText } from "node:util";
import { HIDDEN_CHARACTERS } from "../host/readable.ts";

/**
 * One line of text in which every character is visible, so that a tool's name cannot redraw the terminal or pass for
 * another. The escapes are JSON's, so JSON stays valid.
 */
export function printable(value: unknown): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(value).replace(HIDDEN_CHARACTERS, (mark) => mark.split("").map(escaped).join(""));
}

/** A line of output, with or without a colour. */
export type Line = string | { color: "red" | "green" | "yellow" | "dim"; text: string };

/** Prints a command's result on standard output: `data` under `--json`, else the lines for a person. */
export function report({ json }: { json?: boolean }, data: unknown, lines: readonly Line[]): void {
  write(process.stdout, json ? [JSON.stringify(data)] : lines);
}

/** Prints remarks on standard error, where they stay out of a pipe. */
export function remark(...lines: Line[]): void {
  write(process.stderr, lines);
}

function write(stream: NodeJS.WriteStream, lines: readonly Line[]): void {
  const colored = stream.isTTY && stream.hasColors();
  const render = (line: Line): string => {
    if (typeof line === "string") return printable(line);
    return colored ? styleText(line.color, printable(line.text), { validateStream: false }) : printable(line.text);
  };
  stream.write(lines.map((line) => `${render(line)}\n`).join(""));
}

export function table(header: string[], rows: unknown[][]): Line[] {
  if (rows.length === 0) return ["None."];
  const cells = [header, ...rows].map((row) => row.map((cell) => printable(cell ?? "-")));
  const widths = header.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** Whether there is a person to ask. */
export const isInteractive = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export async function confirm(question: string): Promise<boolean> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject, and mean no.
  const answer = await prompt.question(`${printable(question)} [y/N] `).catch(() => "");
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** A secret from a pipe, or typed without echo. The final line break is not part of it. */
export async function readSecretInput(label: string): Promise<string> {
  if (!process.stdin.isTTY) return (await text(process.stdin)).replace(/\r?\n$/, "");
  const prompt = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`${printable(label)}: `);
  const answer = await prompt.question("").catch(() => "");
  prompt.close();
  process.stderr.write("\n");
  return answer;
}
