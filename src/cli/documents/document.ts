import { createReadStream, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { formatPath } from "../../policy/faults.ts";
import { MAX_TEXT_BYTES, readText, TextError } from "../../policy/text/read.ts";
import type { Path } from "../../policy/text/syntax.ts";
import { Failure, hasCode } from "../failure.ts";

const MAX_FAULTS_SHOWN = 50;

/** What comes along with text that is pasted from a web page. No editor shows the spaces. */
const PASTED: [RegExp, string][] = [
  [/[\u00a0\u200b\u202f]/, " (this line has a no-break or zero-width space)"],
  [/^```/m, " (this line is a Markdown code fence: remove it)"],
];

export interface Fault {
  path: Path;
  message: string;
}

/** A JSON (with comments) or YAML file that a person maintains. */
export interface Document {
  file: string;
  value: unknown;
  /** A failure that gives each fault's file, line and column. */
  failure(faults: readonly Fault[]): Failure;
  /** The file's text, changed to hold `next`, with its comments and line endings. */
  render(next: unknown): string;
  save(next: unknown): void;
}

export const isYamlFile = (file: string): boolean => /\.ya?ml$/i.test(file);

export async function readDocument(file: string): Promise<Document> {
  const bytes = await buffer(createReadStream(file, { end: MAX_TEXT_BYTES })).catch((error) => {
    throw new Failure("usage", hasCode(error, "ENOENT") ? `${file} does not exist.` : `${file}: ${error.message}`);
  });
  if (bytes.length > MAX_TEXT_BYTES) throw new Failure("rejected", `${file} is larger than the limit of 4 MiB.`);
  return parseDocument(file, legacyHookDecode(bytes));
}

export async function parseDocument(file: string, original: string): Promise<Document> {
  const reject = (error: unknown): never => {
    throw error instanceof TextError ? new Failure("rejected", `${file} ${error.message}`) : error;
  };
  const text = original.replace(/\r\n?/g, "\n");
  if (text.trim() === "") throw located(file, text, [{ offset: 0, message: "the file is empty" }]);
  const parsed = await readText(text, isYamlFile(file) ? "YAML" : "JSON").catch(reject);
  if (parsed.faults.length > 0) throw located(file, text, parsed.faults);

  function render(next: unknown): string {
    try {
      const rewritten = parsed.rewrite(next);
      return original.includes("\r\n") ? rewritten.replaceAll("\n", "\r\n") : rewritten;
    } catch (error) {
      return reject(error);
    }
  }
  return {
    file,
    value: parsed.value,
    failure: (faults) =>
      located(
        file,
        text,
        faults.map((fault) => ({ ...fault, offset: parsed.offsetOf(fault.path) })),
      ),
    render,
    save: (next) => writeFileSync(file, render(next)),
  };
}

function located(file: string, text: string, faults: { offset: number; path?: Path; message: string }[]): Failure {
  const suspects = PASTED.filter(([pattern]) => pattern.test(text));
  let line = 1;
  let lineStart = 0;
  let lineEnd = text.indexOf("\n");
  const placed = faults
    .toSorted((a, b) => a.offset - b.offset)
    .map(({ offset, path = [], message }) => {
      for (; lineEnd >= 0 && lineEnd < offset; lineEnd = text.indexOf("\n", lineStart)) {
        lineStart = lineEnd + 1;
        line++;
      }
      const start = text.slice(lineStart, lineStart + 500).split("\n", 1)[0] ?? "";
      const cause = suspects.find(([pattern]) => pattern.test(start))?.[1] ?? "";
      return { file, line, column: offset - lineStart + 1, path, message: message + cause };
    });
  const lines = placed
    .slice(0, MAX_FAULTS_SHOWN)
    .map(
      ({ line, column, path, message }) =>
        `${file}:${line}:${column}: ${path.length ? `${formatPath(path)}: ` : ""}${message}`,
    );
  if (placed.length > lines.length) lines.push(`… and ${placed.length - lines.length} more; --json lists all.`);
  return new Failure("rejected", lines, { faults: placed });
}
