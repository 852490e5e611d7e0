import type { AppBridge, McpUiHostContext } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject } from "./backend.ts";
import type { ViewUpdate } from "./options.ts";

/**
 * Brings one initialized app up to date, in the specification's order: partial inputs, one input, then one result or
 * cancellation. It works from the latest state and not from a queue, so it does not matter when the host learns what.
 */
export class Delivery {
  readonly #bridge: AppBridge;
  #partial: JsonObject | undefined;
  #sentInput = false;
  #ended = false;

  constructor(bridge: AppBridge) {
    this.#bridge = bridge;
  }

  send({ toolInputPartial, toolInput, toolResult, toolCancelled }: ViewUpdate, context: McpUiHostContext): void {
    const bridge = this.#bridge;
    bridge.setHostContext(context);
    if (this.#ended) return;
    if (!this.#sentInput) {
      // A result implies that there was an input, even if the tool takes no arguments and the host passed none.
      if (toolInput || toolResult) {
        this.#sentInput = true;
        void bridge.sendToolInput({ arguments: toolInput ?? {} });
      } else if (toolInputPartial !== this.#partial) {
        this.#partial = toolInputPartial;
        void bridge.sendToolInputPartial({ arguments: toolInputPartial });
      }
    }
    if (toolResult) void bridge.sendToolResult(toolResult);
    else if (toolCancelled) void bridge.sendToolCancelled(toolCancelled);
    else return;
    this.#ended = true;
  }
}
