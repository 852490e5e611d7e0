import type { A2uiMessage } from "@a2ui/web_core/v0_9";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { button, type Component, newSurface, text } from "../demo/a2ui-messages.ts";
import { byline, type LanguageModel } from "../demo/language-model.ts";
import { a2uiContent, appOnly, BASIC_CATALOG, serveApp } from "./conventions.ts";
import { byModel, byRules, type Control } from "./rewriters.ts";

export const EDITOR_URI = "ui://studio/editor.html";

const DRAFT =
  "A sally port is really just a gate with two doors. They are never open together! " +
  "A visitor waits between them while a very patient guard checks the list. It is actually quite a good idea!";

const Selection = z.string().min(1).max(10_000);
const Settings = z.record(z.string().max(40), z.union([z.boolean(), z.number()]));

/** Returns a function that adds the editor to a server. */
export function editor(html: string, model: LanguageModel | undefined): (server: McpServer) => void {
  const rewriter = model ? byModel(model) : byRules;
  const hint = (): A2uiMessage[] => panel([text("hint", "h5", "Select some text to get controls for it.")], model);

  return (server) => {
    server.registerTool(
      "open_editor",
      { title: "Text editor", description: "Shows a draft in the editor.", _meta: serveApp(server, EDITOR_URI, html) },
      () => ({ content: [{ type: "text", text: DRAFT }, a2uiContent(hint())], structuredContent: { text: DRAFT } }),
    );
    server.registerTool(
      "get_controls",
      { description: "Controls that suit the selected text.", inputSchema: { text: Selection }, _meta: appOnly },
      async (args) => ({ content: [a2uiContent(form(await rewriter.controls(args.text), model))] }),
    );
    server.registerTool(
      "apply_controls",
      {
        description: "Rewrites the selected text.",
        inputSchema: { text: Selection, settings: Settings },
        _meta: appOnly,
      },
      async (args) => ({
        content: [a2uiContent(hint())],
        structuredContent: { text: await rewriter.rewrite(args.text, args.settings) },
      }),
    );
  };
}

function form(controls: Control[], model: LanguageModel | undefined): A2uiMessage[] {
  if (controls.length === 0) return panel([text("hint", "h5", "No control suits this selection.")], model);
  const inputs = controls.map(
    (control, index): Component => ({
      ...control,
      id: `control-${index}`,
      component: "max" in control ? "Slider" : "CheckBox",
      value: { path: `/settings/${control.label}` },
    }),
  );
  const apply = { name: "apply_controls", context: { settings: { path: "/settings" } } };
  const settings = Object.fromEntries(controls.map(({ label, value }) => [label, value]));
  return panel([...inputs, ...button("apply", "Apply", apply, "primary")], model, { settings });
}

/** A column of `components`, with a line that says who wrote them. */
function panel(components: Component[], model: LanguageModel | undefined, data: object = {}): A2uiMessage[] {
  const all = [...components, text("byline", "caption", byline("Edits", model))];
  const children = all.filter(({ id }) => !all.some(({ child }) => child === id)).map(({ id }) => id);
  return newSurface("controls", BASIC_CATALOG, [{ id: "root", component: "Column", children }, ...all], data);
}
