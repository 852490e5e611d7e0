import type { CallToolResult } from "@modelcontextprotocol/client";
import type { McpUiDisplayMode, McpUiHostContext } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Backend, JsonObject } from "./backend.ts";
import { type BoundOptions, ViewBinding } from "./binding.ts";
import { attachStyled, element } from "./dom.ts";
import { SOURCE_FIELDS } from "./loading.ts";
import type { Activity, Diagnostic, ViewOptions, ViewStatus } from "./options.ts";
import { UPDATE_FIELDS, type View } from "./view.ts";

const PROPERTIES = ["backend", "options", "toolCallId", ...SOURCE_FIELDS, ...UPDATE_FIELDS];

const ATTRIBUTES: Record<string, string> = {
  upstream: "upstream",
  "resource-uri": "resourceUri",
  app: "app",
  session: "session",
  "tool-call-id": "toolCallId",
};

export interface McpAppEventMap {
  "mcp-status": CustomEvent<ViewStatus>;
  "mcp-diagnostic": CustomEvent<Diagnostic>;
  "mcp-activity": CustomEvent<Activity>;
}

// Lets a server-side renderer import this module.
const Base = (globalThis.HTMLElement ?? Object) as typeof HTMLElement;

/** `<mcp-app>`. It shows a view once it has a `backend`, and either `upstream` and `resourceUri` or `app` and `html`. */
export class McpAppElement extends Base {
  static observedAttributes: string[] = Object.keys(ATTRIBUTES);

  declare backend?: Backend;
  declare upstream?: string;
  declare resourceUri?: string;
  declare session?: string;
  declare key?: string;
  declare app?: string;
  declare html?: string;
  declare toolCallId?: string;
  declare toolInputPartial?: JsonObject;
  declare toolInput?: JsonObject;
  declare toolResult?: CallToolResult;
  declare toolCancelled?: { reason?: string };
  declare hostContext?: McpUiHostContext;
  declare displayMode?: McpUiDisplayMode;
  /** Handlers and every other option of `mount`. */
  declare options?: ViewOptions & { timeoutMs?: number };

  readonly #binding = new ViewBinding();
  readonly #values: JsonObject = {};
  #scheduled = false;

  static {
    for (const name of PROPERTIES) {
      Object.defineProperty(McpAppElement.prototype, name, {
        get(this: McpAppElement) {
          return this.#values[name];
        },
        set(this: McpAppElement, value: unknown) {
          // Templates write null for a value that has not arrived.
          if (value === null || value === undefined) delete this.#values[name];
          else this.#values[name] = value;
          this.#schedule();
        },
      });
    }
  }

  constructor() {
    super();
    // A property that was set before the element was defined hides the accessor.
    for (const name of PROPERTIES.filter((name) => Object.hasOwn(this, name))) {
      const value: unknown = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
  }

  get view(): View | undefined {
    return this.#binding.view;
  }

  /** Ends the view. A removed frame cannot hear a teardown, so await this before removing the element. */
  dispose(): Promise<void> {
    return this.#binding.dispose();
  }

  connectedCallback(): void {
    this.#schedule();
  }

  disconnectedCallback(): void {
    void this.dispose();
  }

  /** Being defined, this keeps the view alive through `moveBefore`. */
  connectedMoveCallback(): void {}

  attributeChangedCallback(name: string, _before: string | null, value: string | null): void {
    Reflect.set(this, ATTRIBUTES[name] ?? name, value);
  }

  /** Frameworks set properties one by one, so rendering waits until they are done. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#render();
    });
  }

  #render(): void {
    const named = (this.upstream && this.resourceUri) || (this.app && this.html !== undefined);
    if (!this.isConnected || !this.backend || !named) {
      void this.dispose();
      return;
    }
    const { options } = this;
    const announce =
      <Detail>(type: keyof McpAppEventMap, handler: ((detail: Detail) => void) | undefined) =>
      (detail: Detail): void => {
        this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
        handler?.(detail);
      };
    // The view stays a child of the element, where the page's ::part() selectors reach it.
    if (!this.shadowRoot) attachStyled(this, "", element("slot"));
    this.#binding.render(this, {
      ...options,
      ...this.#values,
      onStatus: announce("mcp-status", options?.onStatus),
      onDiagnostic: announce("mcp-diagnostic", options?.onDiagnostic),
      onActivity: announce("mcp-activity", options?.onActivity),
    } as BoundOptions);
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "mcp-app": McpAppElement;
  }
  interface HTMLElementEventMap extends McpAppEventMap {}
}

if (globalThis.customElements && !customElements.get("mcp-app")) customElements.define("mcp-app", McpAppElement);
