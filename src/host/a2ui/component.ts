import { A2uiLitElement, type LitComponentApi } from "@a2ui/lit/v0_9";
import type { ComponentApi, ComponentContext } from "@a2ui/web_core/v0_9";
import type { Backend } from "../backend.ts";
import { element, isolated } from "../dom.ts";
import type { ViewOptions, ViewUpdate } from "../options.ts";
import type { View } from "../view.ts";
import { DynamicPropertiesApi, McpAppApi, type McpAppProperties } from "./properties.ts";
import { Session } from "./session.ts";
import { type Named, sourceOf } from "./source.ts";

/** Both ids are the agent's choice. */
export interface ComponentPlace {
  surfaceId: string;
  componentId: string;
}

/** The options of `mount`, less those that the component's properties and catalog supply. */
export interface McpAppOptions
  extends Omit<ViewOptions, Exclude<keyof ViewUpdate, "hostContext"> | "title" | "functions" | "onCallTool"> {
  backend: Backend;
  /** The entry of the policy's `apps` that governs `htmlContent`. Without one, inline HTML does not run. */
  app?: string | ((place: ComponentPlace) => string | undefined);
  /** Receives each new view, for the host to `update` its context, use its tools, or `dispose` it in good order. */
  onView?(view: View, place: ComponentPlace): void;
  timeoutMs?: number;
}

/** A visible edge, in the surface's theme, so that what the app draws cannot pass for the host's own components. */
const FRAME_STYLE = {
  display: "block",
  minWidth: "0",
  overflow: "hidden",
  border: "var(--a2ui-border, 1px solid #8886)",
  borderRadius: "var(--a2ui-card-border-radius, 8px)",
};

interface McpAppComponent extends LitComponentApi {
  options: McpAppOptions;
}

/** The `McpApp` component, for a catalog of `@a2ui/lit`. */
export function mcpAppComponent(options: McpAppOptions): LitComponentApi {
  const component: McpAppComponent = { ...McpAppApi, tagName: "sallyport-a2ui-app", element: McpAppElement, options };
  return component;
}

class McpAppElement extends A2uiLitElement {
  protected override readonly api: ComponentApi = DynamicPropertiesApi;
  readonly #notice = element("div", { class: "card", role: "status", hidden: "" });
  readonly #container = element("div", {}, isolated("sallyport-notice", "", this.#notice));
  #session: Session | undefined;
  /** What the session was made from. Any other change leaves the app running. */
  #identity: unknown[] = [];

  override connectedCallback(): void {
    super.connectedCallback();
    Object.assign(this.style, FRAME_STYLE);
    this.requestUpdate();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#clear();
  }

  protected override render(): HTMLElement {
    return this.#container;
  }

  protected override updated(): void {
    if (!this.isConnected) return;
    const { componentModel, dataContext } = this.context;
    try {
      this.#show(this.context);
      this.#notice.textContent = "";
    } catch (error) {
      this.#clear();
      const { message } = error as Error;
      // The agent hears of it once, and can correct its component.
      if (message !== this.#notice.textContent) {
        void dataContext.surface.dispatchError({ code: "MCP_APP_INVALID", message, componentId: componentModel.id });
      }
      this.#notice.textContent = message;
    }
    this.#notice.hidden = this.#notice.textContent === "";
  }

  #show(context: ComponentContext): void {
    const { componentModel, dataContext } = context;
    const { surface } = dataContext;
    const written: McpAppProperties = componentModel.properties;
    // A2UI keeps the last value of a property that the agent has since removed, so each is checked against `written`.
    const resolved = this.controller.props;
    const inline = written.htmlContent !== undefined;
    const { upstream, resourceUri } = written;
    const named: Named = { inline, htmlContent: inline ? resolved.htmlContent : undefined, upstream, resourceUri };
    this.style.flex = String(written.weight ?? "");

    const identity = [componentModel, dataContext.path, ...Object.values(named)];
    if (identity.some((part, index) => part !== this.#identity[index])) {
      this.#clear();
      const { app, onView, ...options } = (
        surface.defaultCatalog.components.get(componentModel.type) as McpAppComponent
      ).options;
      const place = { surfaceId: surface.id, componentId: componentModel.id };
      const source = sourceOf(named, typeof app === "function" ? app(place) : app);
      const title = (written.accessibility && resolved.accessibility.label) ?? (written.title && resolved.title);
      if (source) this.#session = new Session(this.#container, context, { ...options, ...source, title });
      this.#identity = identity;
      if (this.#session) onView?.(this.#session.view, place);
    }
    this.#session?.follow(context);
  }

  #clear(): void {
    void this.#session?.dispose();
    this.#session = undefined;
    this.#identity = [];
  }
}
