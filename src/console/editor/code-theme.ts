import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const surface = {
  color: "var(--text)",
  background: "var(--card)",
  border: "1px solid var(--line)",
  borderRadius: "6px",
};

/** In the page's colours, which reach into the shadow root as variables and so follow its theme. */
export const codeTheme: Extension = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
    ".cm-content": { caretColor: "var(--text)", padding: "10px 0" },
    ".cm-line": { paddingLeft: "calc(6px + 12ch)", textIndent: "-12ch" },
    ".cm-gutters": { color: "var(--muted)", background: "var(--card)", border: "none" },
    ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 0" },
    ".cm-activeLine": { background: "color-mix(in srgb, var(--accent) 8%, transparent)" },
    ".cm-lint-marker": { width: "8px", height: "8px", margin: "4px" },
    ".cm-tooltip": { ...surface, fontFamily: "var(--sans)" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--on-accent)" },
    ".cm-panels": { color: "var(--text)", background: "var(--sunken)", borderColor: "var(--line)" },
    ".cm-button, .cm-textfield": { ...surface, fontSize: "12px" },
    ".cm-panel.cm-search [name=close]": { color: "var(--text)" },
    ".cm-searchMatch": { background: "color-mix(in srgb, var(--warn) 30%, transparent)" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      // A name in JSON is a string as well, and the later rule wins.
      { tag: tags.string, color: "var(--good)" },
      { tag: [tags.propertyName, tags.atom], color: "var(--accent)" },
      { tag: [tags.number, tags.bool, tags.keyword], color: "var(--warn)" },
      { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
    ]),
  ),
];
