import type { LanguageModel } from "../demo/language-model.ts";

/** A checkbox, or with a range a slider. Its label is also its name in the settings. */
export type Control = { label: string; value: boolean } | { label: string; value: number; min: number; max: number };
export type Settings = Record<string, boolean | number>;

export interface Rewriter {
  /** The controls that suit this text. */
  controls(text: string): Promise<Control[]>;
  rewrite(text: string, settings: Settings): Promise<string>;
}

const FILLERS = /\b(?:very|really|just|quite|actually|basically) /gi;
const KEEP = "Sentences to keep";

const EDITS: Record<string, (text: string) => string> = {
  "Cut filler words": (text) => text.replace(FILLERS, ""),
  "Calm the punctuation": (text) => text.replace(/!+/g, "."),
  "Use capitals": (text) => text.toUpperCase(),
};

function sentences(text: string): string[] {
  return Array.from(new Intl.Segmenter("en", { granularity: "sentence" }).segment(text), ({ segment }) => segment);
}

/** Offers each edit that would change the text. */
export const byRules: Rewriter = {
  async controls(text) {
    const count = sentences(text).length;
    const edits = Object.entries(EDITS).filter(([, edit]) => edit(text) !== text);
    return [
      ...(count > 1 ? [{ label: KEEP, value: count, min: 1, max: count }] : []),
      ...edits.map(([label]) => ({ label, value: false })),
    ];
  },
  async rewrite(text, settings) {
    const keep = settings[KEEP];
    const kept = typeof keep === "number" ? sentences(text).slice(0, keep).join("") : text;
    return Object.entries(EDITS).reduce((result, [label, edit]) => (settings[label] ? edit(result) : result), kept);
  },
};

const SUGGEST =
  "Name up to three qualities of the user's text that a writer might turn up or down, such as Formality. " +
  "Answer with one name of one or two words per line, and nothing else.";
const REWRITE =
  "Rewrite the user's text with these qualities, where 0 is far less, 5 is as it stands and 10 is far more. " +
  "Answer with the new text alone.";

/** Lets the model name the sliders, and then rewrite to their settings. */
export function byModel(model: LanguageModel): Rewriter {
  return {
    async controls(text) {
      const answer = await model.complete(SUGGEST, text);
      // A label becomes part of a data path, so only its words are taken.
      const labels = new Set(answer.split("\n").flatMap((line) => line.match(/\p{L}[\p{L} -]{0,30}\p{L}/u) ?? []));
      if (labels.size === 0) throw new Error("The model suggested no controls.");
      return [...labels].slice(0, 3).map((label) => ({ label, value: 5, min: 0, max: 10 }));
    },
    rewrite: (text, settings) => model.complete(`${REWRITE}\n${JSON.stringify(settings)}`, text),
  };
}
