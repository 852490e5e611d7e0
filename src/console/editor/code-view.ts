import {
  autocompletion,
  type CompletionContext,
  type CompletionResult,
  closeBrackets,
  closeBracketsKeymap,
  insertBracket,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching, indentOnInput, StreamLanguage } from "@codemirror/language";
import { json } from "@codemirror/legacy-modes/mode/javascript";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { codeTheme } from "./code-theme.ts";
import type { Completions } from "./completion.ts";
import type { PlacedFault } from "./draft-checks.ts";
import { syntaxOf } from "./syntax-of.ts";

const LANGUAGES = {
  JSON: StreamLanguage.define({ ...json, tokenTable: { property: tags.propertyName } }),
  YAML: StreamLanguage.define(yaml),
};

export interface CodeEvents {
  onChange(): void;
  complete(text: string, offset: number): Promise<Completions | undefined>;
}

/** The text field of the editor. Tab is left to the browser, so that it never traps the keyboard. */
export class CodeView {
  /** A shadow root, where CodeMirror styles itself with constructed sheets and so needs nothing from the CSP. */
  readonly element: HTMLElement = document.createElement("div");
  readonly #view: EditorView;
  readonly #extensions: Extension;

  constructor({ onChange, complete }: CodeEvents) {
    const language = new Compartment();
    async function completions({ state, pos }: CompletionContext): Promise<CompletionResult | null> {
      const found = await complete(state.doc.toString(), pos);
      return found ? { ...found, validFor: /^[\w$-]*$/ } : null;
    }
    const root = this.element.attachShadow({ mode: "open" });
    this.#extensions = [
      [lintGutter(), lineNumbers(), highlightActiveLine(), highlightSpecialChars(), EditorView.lineWrapping, codeTheme],
      [history(), search({ top: true }), bracketMatching(), closeBrackets(), indentOnInput()],
      autocompletion({ override: [completions], icons: false }),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
      language.of(LANGUAGES.JSON),
      EditorState.transactionExtender.of(({ newDoc, startState }) => {
        const wanted = LANGUAGES[syntaxOf(newDoc.sliceString(0, 1000))];
        return wanted === language.get(startState) ? null : { effects: language.reconfigure(wanted) };
      }),
      EditorView.contentAttributes.of({ "aria-label": "Policy" }),
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ];
    this.#view = new EditorView({ root, parent: root });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** Sets the first text. As a change to a field that is not on screen yet, every line of it would be laid out. */
  open(json: string): void {
    this.#view.setState(EditorState.create({ doc: json, extensions: this.#extensions }));
  }

  /** Replaces only the stretch that differs and shows it. Undo takes it back. */
  setText(given: string): void {
    const [before, after] = [this.text, given.replace(/\r\n?/g, "\n")];
    const shortest = Math.min(before.length, after.length);
    let start = 0;
    let tail = 0;
    while (start < shortest && before[start] === after[start]) start++;
    while (tail < shortest - start && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    // An addition to a list starts with the comma on the line before it.
    const lead = /^,?\s*/.exec(after.slice(start, after.length - tail))?.[0].length ?? 0;
    const anchor = after === before ? this.#view.state.selection.main.anchor : start + lead;
    this.#view.dispatch({
      changes: { from: start, to: before.length - tail, insert: after.slice(start, after.length - tail) },
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
      annotations: isolateHistory.of("full"),
    });
  }

  /** Underlines the name or value that starts at each fault. */
  showFaults(faults: PlacedFault[]): void {
    const { state } = this.#view;
    const diagnostics = faults.map(({ offset, message }) => {
      const length = /^("[^"\n]*"?|[^\s:,]*)/.exec(state.sliceDoc(offset, offset + 300))?.[0].length ?? 0;
      return { from: offset, to: offset + length, severity: "error" as const, message };
    });
    this.#view.dispatch(setDiagnostics(state, diagnostics));
  }

  lineAt(offset: number): number {
    const { doc } = this.#view.state;
    return doc.lineAt(Math.min(offset, doc.length)).number;
  }

  goTo(offset: number): void {
    const anchor = Math.min(offset, this.#view.state.doc.length);
    this.#view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.#view.focus();
  }
}

/** Left to itself, Chromium carries the replaced text's colour over in a `style` attribute, which the CSP reports. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
  const typed = view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  view.dispatch(insertBracket(view.state, data) ?? typed);
  return true;
}
