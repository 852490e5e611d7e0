import { z } from "zod";
import { connect, createApp } from "../../demo/browser/app.ts";
import { Panel } from "./panel.ts";

/** Dragging changes the selection many times a second, and only where it comes to rest matters. */
const SELECTION_REST_MS = 250;
const Text = z.object({ text: z.string() });

const app = createApp("Text editor");
const draft = Object.assign(document.createElement("textarea"), { ariaLabel: "Draft", spellcheck: false });
const panel = new Panel(app, ({ name, context }) => apply(name, context));
let selection = { start: 0, end: 0, text: "" };
let resting: ReturnType<typeof setTimeout> | undefined;

function askForControls(): void {
  const { selectionStart: start, selectionEnd: end, value } = draft;
  const text = value.slice(start, end);
  if (!text.trim() || (start === selection.start && text === selection.text)) return;
  selection = { start, end, text };
  panel.element.inert = false;
  void panel.call("get_controls", { text });
}

async function apply(tool: string, context: Record<string, unknown>): Promise<void> {
  const { start, end, text } = selection;
  draft.disabled = true;
  const result = await panel.call(tool, { ...context, text });
  draft.disabled = false;
  if (!result) return;
  draft.setRangeText(Text.parse(result.structuredContent).text, start, end, "end");
  selection = { start: 0, end: 0, text: "" };
}

draft.addEventListener("selectionchange", () => {
  clearTimeout(resting);
  resting = setTimeout(askForControls, SELECTION_REST_MS);
});
// Typing moves the text that the controls were made for, so they rest until the next selection.
draft.addEventListener("input", () => {
  panel.element.inert = true;
  selection = { start: 0, end: 0, text: "" };
});
app.addEventListener("toolresult", ({ structuredContent }) => {
  draft.value = Text.parse(structuredContent).text;
});

document.body.className = "editor";
document.body.append(draft, panel.element);
await connect(app);
