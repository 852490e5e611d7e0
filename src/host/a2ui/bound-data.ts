import type { DataContext } from "@a2ui/web_core/v0_9";
import type { JsonObject } from "../backend.ts";
import { type AppLink, Binding } from "./binding.ts";
import { Refusal } from "./payload.ts";
import type { McpAppProperties } from "./properties.ts";

/** The bindings that a `data` property asks for. The form `{path}` has one, whose messages carry no key. */
export class BoundData {
  readonly #bindings = new Map<unknown, Binding>();

  constructor(data: McpAppProperties["data"], context: DataContext, { send, ping }: AppLink<JsonObject>) {
    const paths: [string | undefined, string][] =
      data && "path" in data ? [[undefined, data.path]] : Object.entries(data?.paths ?? {});
    for (const [key, path] of paths) {
      // Inside a list's template, a relative path is relative to the item.
      const binding = new Binding(context.dataModel, context.nested(path).path, {
        send: (change) => send({ ...(key !== undefined && { key }), ...change }),
        ping,
      });
      this.#bindings.set(key, binding);
    }
  }

  start(): void {
    for (const binding of this.#bindings.values()) binding.start();
  }

  stop(): void {
    for (const binding of this.#bindings.values()) binding.stop();
  }

  /** Applies `ui/notifications/data-model-change`. */
  write({ key, subpath, value }: JsonObject): void {
    const binding = this.#bindings.get(key);
    if (!binding) throw new Refusal("data_not_bound", "The component's data property binds nothing under that key.");
    if (subpath !== undefined && typeof subpath !== "string") {
      throw new Refusal("invalid_payload", "A subpath must be a string.");
    }
    binding.write({ subpath, value });
  }
}
