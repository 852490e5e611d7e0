import { createReadStream, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { formatPath } from "../../policy/faults.ts";
import { Failure, hasCode } from "../failure.ts";
import type { Parsed, Path } from "./syntax.ts";

/** Room for comments and indentation around the largest policy. */
const MAX_BYTES = 4 * 1024 * 1024;
const MAX_FAULTS_SHOWN = 50;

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
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES })).catch((error) => {
    throw new Failure("usage", hasCode(error, "ENOENT") ? `${file} does not exist.` : `${file}: ${error.message}`);
  });
  if (bytes.length > MAX_BYTES) throw new Failure("rejected", `${file} is larger than the limit of 4 MiB.`);
  return parseDocument(file, legacyHookDecode(bytes));
}

export async function parseDocument(file: string, original: string): Promise<Document> {
  const parse = isYamlFile(file) ? (await import("./yaml.ts")).parseYaml : (await import("./jsonc.ts")).parseJsonc;
  const text = original.replace(/\r\n?/g, "\n");
  const parsed = parseBounded(file, () => parse(text));
  if (parsed.faults.length > 0) throw located(file, text, parsed.faults);

  function render(next: unknown): string {
    const rewritten = parsed.rewrite(next);
    // Editing a YAML anchor would change each of its aliases too, and so grant what nobody asked for.
    if (!isDeepStrictEqual(parse(rewritten).value, next)) {
      throw new Failure("rejected", `${file} was left alone: the change would reach other fields through an anchor.`);
    }
    return original.includes("\r\n") ? rewritten.replaceAll("\n", "\r\n") : rewritten;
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

function parseBounded(file: string, parse: () => Parsed): Parsed {
  try {
    return parse();
  } catch (error) {
    // The stack overflowed, or the YAML library gave up on aliases.
    if (!(error instanceof RangeError || error instanceof ReferenceError)) throw error;
    throw new Failure("rejected", `${file} is nested too deeply, or expands too many aliases.`);
  }
}

function located(file: string, text: string, faults: { offset: number; path?: Path; message: string }[]): Failure {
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
      return { file, line, column: offset - lineStart + 1, path, message };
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
