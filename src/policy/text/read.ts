import { isSameValue, type Parsed } from "./syntax.ts";

/** Room for comments and indentation around the largest policy. */
export const MAX_TEXT_BYTES = 4 * 1024 * 1024;

/** A fault of a text as a whole. The message completes a sentence that starts with the text's name. */
export class TextError extends Error {}

/** Parses text whose lines end in LF. It and the result's `rewrite` throw `TextError`. */
export async function readText(text: string, syntax: "JSON" | "YAML"): Promise<Parsed> {
  const parse = syntax === "YAML" ? (await import("./yaml.ts")).parseYaml : (await import("./jsonc.ts")).parseJsonc;
  const parsed = bounded(() => parse(text));
  return {
    ...parsed,
    rewrite(next) {
      const rewritten = parsed.rewrite(next);
      // Editing a YAML anchor would change each of its aliases too, and so grant what nobody asked for.
      if (isSameValue(parse(rewritten).value, next)) return rewritten;
      throw new TextError("was left alone: the change would reach other fields through an anchor.");
    },
  };
}

function bounded(parse: () => Parsed): Parsed {
  try {
    return parse();
  } catch (error) {
    // The stack overflowed, or the YAML library gave up on aliases.
    if (!(error instanceof RangeError || error instanceof ReferenceError)) throw error;
    throw new TextError("is nested too deeply, or expands too many aliases.");
  }
}
