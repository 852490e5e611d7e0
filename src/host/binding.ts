import { SOURCE_FIELDS } from "./loading.ts";
import type { MountOptions } from "./options.ts";
import { mount, UPDATE_FIELDS, type View } from "./view.ts";

export type BoundOptions = MountOptions & {
  /** Names the tool call. A view shows one call, so a new id makes a new view. */
  toolCallId?: string;
};

const IDENTITY_FIELDS = ["backend", "toolCallId", ...SOURCE_FIELDS];

type Fields = Record<string, unknown>;

/** Keeps a container in step with options that a framework supplies whole, again and again. */
export class ViewBinding {
  view: View | undefined;
  #current: { options: Fields } | undefined;

  render(container: Element | ShadowRoot, options: BoundOptions): View {
    const next = options as unknown as Fields;
    const previous = this.#current?.options;
    if (this.view && this.#current && previous && IDENTITY_FIELDS.every((field) => previous[field] === next[field])) {
      this.#current.options = next;
      const changed = UPDATE_FIELDS.filter((field) => previous[field] !== next[field]);
      const update = Object.fromEntries(changed.map((field) => [field, next[field]]));
      // `update` merges the context, so a field that the framework has dropped must be named to go.
      const dropped = Object.keys(previous.hostContext ?? {}).map((field) => [field, undefined]);
      const hostContext = { ...Object.fromEntries(dropped), ...options.hostContext };
      if (changed.length > 0) this.view.update({ ...update, hostContext });
      return this.view;
    }
    void this.dispose();
    // Each view follows its own record, so one that is still tearing down cannot write through its successor's handlers.
    const current = { options: next };
    this.#current = current;
    const tables = ["functions", "requests", "notifications"].map((name) => [
      name,
      next[name] && following(() => current.options[name] as Fields),
    ]);
    const live = { ...following(() => current.options), ...Object.fromEntries(tables) } as MountOptions;
    const view = mount(container, {
      ...live,
      onStatus: (status) => (this.view ?? view) === view && live.onStatus?.(status),
    });
    this.view = view;
    return view;
  }

  async dispose(): Promise<void> {
    const { view } = this;
    this.view = this.#current = undefined;
    await view?.dispose();
  }
}

/** A copy of `latest()` whose functions call their latest versions. */
function following(latest: () => Fields | undefined): Fields {
  return Object.fromEntries(
    Object.entries(latest() ?? {}).map(([name, first]) => [
      name,
      typeof first === "function"
        ? (...args: unknown[]) => ((latest()?.[name] ?? first) as typeof first)(...args)
        : first,
    ]),
  );
}
