import { basicCatalog } from "@a2ui/lit/v0_9";
import type { A2uiMessage, ActionListener } from "@a2ui/web_core/v0_9";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { App } from "@modelcontextprotocol/ext-apps";
import { renderSurfaces } from "../../demo/browser/surfaces.ts";
import { messageOf, succeeded } from "../../demo/browser/tool-results.ts";
import { A2UI_MIME_TYPE } from "./mime-type.ts";
import "./apps.css";

/** The part of an app that its server draws: it renders the A2UI in tool results. */
export class Panel {
  readonly element = document.createElement("section");
  readonly #app: App;
  readonly #failure = Object.assign(document.createElement("p"), { role: "alert" });
  readonly #render: (messages: A2uiMessage[]) => void;
  #calls = 0;

  constructor(app: App, onAction: ActionListener) {
    const surface = document.createElement("div");
    this.element.append(surface, this.#failure);
    this.#app = app;
    this.#render = renderSurfaces(surface, basicCatalog, onAction);
    app.addEventListener("toolresult", (result) => this.#show(result));
  }

  /** Calls a tool and shows its answer. Resolves to nothing if the call failed, or a later one has overtaken it. */
  async call(name: string, args: Record<string, unknown>): Promise<CallToolResult | undefined> {
    const call = ++this.#calls;
    this.#failure.textContent = "";
    try {
      const result = succeeded(await this.#app.callServerTool({ name, arguments: args }));
      if (call !== this.#calls) return undefined;
      this.#show(result);
      return result;
    } catch (error) {
      this.#failure.textContent = messageOf(error);
      return undefined;
    }
  }

  #show({ content }: CallToolResult): void {
    for (const item of content) {
      if (item.type === "resource" && item.resource.mimeType === A2UI_MIME_TYPE && "text" in item.resource) {
        this.#render(JSON.parse(item.resource.text));
      }
    }
  }
}
