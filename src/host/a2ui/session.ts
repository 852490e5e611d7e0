import type { ComponentContext } from "@a2ui/web_core/v0_9";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { JsonObject } from "../backend.ts";
import type { MountOptions, ToolCall } from "../options.ts";
import { mount, type View } from "../view.ts";
import { BoundData } from "./bound-data.ts";
import { callFunction } from "./functions.ts";
import { checkPayload, Refusal } from "./payload.ts";
import type { McpAppProperties } from "./properties.ts";

/** A2UI's height for an app that has not asked for one. */
const INITIAL_HEIGHT = 500;

/** One view of an app, joined to the A2UI component that shows it. */
export class Session {
  readonly view: View;
  readonly #options: MountOptions;
  #context: ComponentContext;
  #data: { identity: string; bindings: BoundData } | undefined;
  #disposed = false;

  constructor(container: Element, context: ComponentContext, options: MountOptions) {
    this.#options = options;
    this.#context = context;
    this.view = mount(container, {
      ...options,
      size: { initialHeight: INITIAL_HEIGHT, ...options.size },
      onCallTool: (call, forward) => this.#answer(() => this.#callTool(call, forward)),
      requests: {
        ...options.requests,
        "ui/requests/function-call": (params) =>
          this.#answer(() => callFunction(params, this.#properties.allowedFunctions, this.#context.dataContext)),
      },
      notifications: {
        ...options.notifications,
        "ui/notifications/data-model-change": (params) => this.#write(params),
      },
      onInitialized: () => {
        if (!this.#disposed) this.#data?.bindings.start();
        options.onInitialized?.();
      },
    });
  }

  /** Takes up the component's latest properties. A parent that renders again hands its children a new context. */
  follow(context: ComponentContext): void {
    this.#context = context;
    const { data } = this.#properties;
    const identity = JSON.stringify(data ?? null);
    if (identity === this.#data?.identity) return;
    this.#data?.bindings.stop();
    const bindings = new BoundData(data, context.dataContext, {
      send: (update) => this.view.notify("ui/notifications/data-model-update", update),
      ping: () => this.view.ping(),
    });
    this.#data = { identity, bindings };
    bindings.start();
  }

  dispose(): Promise<void> {
    this.#disposed = true;
    this.#data?.bindings.stop();
    return this.view.dispose();
  }

  /** Read at each message, so that an agent's change holds at once. An app that has been replaced has none. */
  get #properties(): McpAppProperties {
    return this.#disposed ? {} : this.#context.componentModel.properties;
  }

  async #callTool(call: ToolCall, forward: () => Promise<CallToolResult>): Promise<CallToolResult> {
    if (!this.#properties.allowedTools?.includes(call.name)) {
      throw new Refusal("tool_not_allowed", `The tool "${call.name}" is not in allowedTools.`);
    }
    // An app from an upstream has a server that waits to answer it. Inline HTML has only the agent.
    if ("resourceUri" in this.#options) return forward();
    checkPayload(call, "The tool call");
    void this.#context.dispatchAction({ event: { name: call.name, context: call.arguments ?? {} } });
    return { content: [] };
  }

  #write(params: JsonObject): void {
    try {
      if (!this.#disposed) this.#data?.bindings.write(params);
    } catch (error) {
      // The data model throws for a path that it cannot follow, such as one through a number.
      this.#report(error instanceof Refusal ? error : new Refusal("invalid_payload", (error as Error).message));
    }
  }

  async #answer<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof Refusal) this.#report(error);
      throw error;
    }
  }

  #report({ data, message }: Refusal): void {
    this.#options.onDiagnostic?.({ kind: "refusal", reason: data.reason, message });
  }
}
