import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import {
  type AppBridge,
  getPreferredDisplayMode,
  getViewDisplayModes,
  type McpUiDisplayMode,
  type McpUiHostContext,
  type McpUiResourceMeta,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import { isAsking } from "./asking.ts";
import type { JsonObject, RequestOptions } from "./backend.ts";
import { createBridge } from "./bridge.ts";
import { Delivery } from "./delivery.ts";
import { allTools } from "./listing.ts";
import { type Loaded, Loading } from "./loading.ts";
import type { Diagnostic, MountOptions, ViewOptions, ViewSource, ViewStatus, ViewUpdate } from "./options.ts";
import { Resizer } from "./resize.ts";
import { Stage } from "./stage.ts";
import { frameTransport } from "./transport.ts";

/** One app, shown for one tool call. */
export interface View {
  readonly status: ViewStatus;
  /** Resolves once the app has initialized. Rejects with a `ViewError`, or an `AbortError` if disposed first. */
  readonly ready: Promise<void>;
  update(update: ViewUpdate): void;
  /** Sends a notification beyond the specification's. Returns false, and sends nothing, unless the app is initialized. */
  notify(method: string, params?: JsonObject): boolean;
  /** Resolves when the app has had all that was sent before. Rejects if it answers with an error, or not within 2 s. */
  ping(): Promise<void>;
  /** The tools that the app itself offers. */
  listTools(options?: Pick<RequestOptions, "signal">): Promise<Tool[]>;
  callTool(name: string, args?: JsonObject, options?: Pick<RequestOptions, "signal">): Promise<CallToolResult>;
  /** Hides the view at once, lets the app finish, then removes everything. */
  dispose(): Promise<void>;
}

export interface PreparedView {
  mount(options?: ViewOptions): View;
  dispose(): Promise<void>;
}

/** Shows an app in `container`. Failures are reported by `status` and `ready`, never thrown. */
export function mount(container: Element | ShadowRoot, options: MountOptions): View {
  return prepare(container, options).mount(options);
}

/** Reads the resource and loads the frames, unseen. None of the app's code runs until `mount`. */
export function prepare(container: Element | ShadowRoot, source: ViewSource): PreparedView {
  return new HostedView(container, source);
}

export const UPDATE_FIELDS = [
  "toolInputPartial",
  "toolInput",
  "toolResult",
  "toolCancelled",
  "hostContext",
  "displayMode",
] as const satisfies (keyof ViewUpdate)[];

/** What exists only while an app is running in the frame. */
interface Running {
  bridge: AppBridge;
  resizer: Resizer;
  meta: McpUiResourceMeta;
  /** Present between `initialized` and the next `initialize`. */
  delivery?: Delivery;
}

class HostedView implements View, PreparedView {
  status: ViewStatus = { state: "loading", step: "open" };
  readonly #outcome = Promise.withResolvers<void>();
  readonly ready: Promise<void> = this.#outcome.promise;
  readonly #source: ViewSource;
  readonly #stage: Stage;
  readonly #prefersDark = matchMedia("(prefers-color-scheme: dark)");
  /** What the proxy reported before there was a handler to tell. */
  readonly #earlyDiagnostics: Diagnostic[] = [];
  #loading: Loading;
  #options: ViewOptions | undefined;
  #running: Running | undefined;
  #mode: McpUiDisplayMode = "inline";
  #disposal: Promise<void> | undefined;

  constructor(container: Element | ShadowRoot, source: ViewSource) {
    this.ready.catch(() => {});
    this.#source = source;
    this.#stage = new Stage(container, () => this.#setMode("inline"));
    this.#loading = this.#load();
  }

  mount(options: ViewOptions = {}): View {
    if (this.#options || this.#disposal) throw new Error("A prepared view can be mounted once, before it is disposed");
    const { onViewState } = options;
    const held: ViewOptions = { ...options };
    if (onViewState) {
      held.onViewState = async (state) => {
        await onViewState(state);
        held.viewState = state;
      };
    }
    this.#options = held;
    this.#stage.reveal(options.title ?? "App");
    this.#prefersDark.onchange = () => this.#sync();
    this.#setStatus(this.status);
    for (const diagnostic of this.#earlyDiagnostics.splice(0)) queueMicrotask(() => held.onDiagnostic?.(diagnostic));
    void this.#run(held);
    return this;
  }

  update(update: ViewUpdate): void {
    const held = this.#options;
    if (!held || this.#disposal) return;
    const hostContext = { ...held.hostContext, ...update.hostContext };
    for (const field of UPDATE_FIELDS) Object.assign(held, { [field]: update[field] ?? held[field] });
    held.hostContext = hostContext;
    if (update.displayMode) this.#setMode(update.displayMode);
    this.#sync();
  }

  notify(method: string, params?: JsonObject): boolean {
    if (!this.#running?.delivery || this.#disposal) return false;
    void this.#running.bridge.notification({ method, params });
    return true;
  }

  async ping(): Promise<void> {
    await (await this.#bridge()).request({ method: "ping" }, { timeout: 2000 });
  }

  async listTools(options?: RequestOptions): Promise<Tool[]> {
    const bridge = await this.#bridge();
    if (!bridge.getAppCapabilities()?.tools) return [];
    return allTools((_, params) => bridge.listTools(params, options));
  }

  async callTool(name: string, args: JsonObject = {}, options?: RequestOptions): Promise<CallToolResult> {
    return (await this.#bridge()).callTool({ name, arguments: args }, options);
  }

  dispose(): Promise<void> {
    this.#disposal ??= this.#tearDown();
    return this.#disposal;
  }

  async #tearDown(): Promise<void> {
    this.#prefersDark.onchange = null;
    this.#outcome.reject(new DOMException("The view was disposed", "AbortError"));
    if (this.#running?.delivery && this.#stage.root.isConnected) {
      this.#stage.retire();
      // An app that has no teardown handler, or is stuck, is removed all the same.
      await this.#running.bridge.teardownResource({}, { timeout: this.#options?.teardownMs ?? 2000 }).catch(() => {});
    }
    this.#loading.abort();
    this.#stage.root.remove();
    this.#setStatus({ state: "disposed" });
  }

  async #bridge(): Promise<AppBridge> {
    await this.ready;
    if (!this.#running?.delivery) throw new Error("The app is not running");
    return this.#running.bridge;
  }

  #load(renewed = false): Loading {
    const loading = new Loading(this.#source, this.#stage, {
      onStep: (step) => this.#setStatus({ state: "loading", step }),
      onDiagnostic: (diagnostic) => {
        // The frame's address expires with its token, which a wait for the user or for other views can outlast.
        if (diagnostic.reason === "view_expired" && !renewed) this.#restart(true);
        else if (this.#options) this.#options.onDiagnostic?.(diagnostic);
        else this.#earlyDiagnostics.push(diagnostic);
      },
      onReload: () => this.#restart(false),
    });
    // A view that is only prepared has nothing more to load.
    loading.loaded.then(
      () => this.#options ?? loading.endTurn(),
      () => {},
    );
    return loading;
  }

  #restart(renewed: boolean): void {
    if (this.#disposal) return;
    this.#loading.abort();
    this.#setMode("inline");
    this.#loading = this.#load(renewed);
    if (this.#options) void this.#run(this.#options);
  }

  async #run(options: ViewOptions): Promise<void> {
    const loading = this.#loading;
    try {
      const loaded = await loading.loaded;
      await loading.resumeTurn();
      await loading.step("initialize", () => this.#start(loaded, options, loading.signal));
      loading.endTurn();
      this.#setStatus({ state: "ready" });
      this.#outcome.resolve();
      await new Promise((_, reject) => loading.signal.addEventListener("abort", () => reject(loading.signal.reason)));
    } catch (cause) {
      if (this.#disposal || loading !== this.#loading) return;
      const error = loading.explain(cause);
      loading.abort(error);
      this.#setMode("inline");
      this.#setStatus({ state: "failed", error });
      this.#outcome.reject(error);
    }
  }

  /** Hands the HTML to the proxy, and resolves when the app has initialized. */
  async #start({ frame, channel, params, meta }: Loaded, options: ViewOptions, signal: AbortSignal): Promise<void> {
    const bridge = createBridge(options, channel.request, this.#context());
    const resizer = new Resizer(frame.iframe, this.#stage.root, options.size);
    const running: Running = { bridge, resizer, meta };
    const initialized = Promise.withResolvers<void>();
    this.#running = running;
    signal.addEventListener("abort", () => {
      this.#running = undefined;
      resizer.stop();
      void bridge.close();
    });

    bridge.onsizechange = (size) => this.#mode === "inline" && resizer.request(size);
    bridge.onrequestdisplaymode = async ({ mode }) => ({ mode: this.#setMode(mode) });
    bridge.oninitialized = () => {
      if (running.delivery) return;
      running.delivery = new Delivery(bridge);
      this.#setMode(options.displayMode ?? getPreferredDisplayMode(meta, options.displayModes ?? []) ?? this.#mode);
      this.#sync();
      initialized.resolve();
      options.onInitialized?.();
    };
    await bridge.connect(
      frameTransport(frame, {
        onInitialize: () => {
          running.delivery = undefined;
        },
        onActivity: (activity) => queueMicrotask(() => options.onActivity?.(activity)),
      }),
    );
    this.#sync();
    this.#stage.revealFrame(meta.prefersBorder === true);
    await bridge.sendSandboxResourceReady(params as { html: string });
    return initialized.promise;
  }

  /** Changes to `mode` if both host and app support it. Returns the resulting mode. */
  #setMode(mode: McpUiDisplayMode): McpUiDisplayMode {
    const running = this.#running;
    const supported =
      running?.delivery &&
      !isAsking() &&
      this.#options?.displayModes?.includes(mode) &&
      (getViewDisplayModes(running.meta, running.bridge.getAppCapabilities())?.includes(mode) ?? true);
    if (mode !== this.#mode && (supported || mode === "inline") && !this.#disposal) {
      this.#mode = mode;
      if (this.#options) this.#options.displayMode = mode;
      this.#stage.showMode(mode);
      this.#sync();
      queueMicrotask(() => this.#options?.onDisplayMode?.(mode));
    }
    return this.#mode;
  }

  #context(): McpUiHostContext {
    const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
    const device = { touch: navigator.maxTouchPoints > 0, hover: matchMedia("(hover: hover)").matches };
    const given = this.#options?.hostContext;
    return {
      ...given,
      locale: given?.locale ?? locale,
      timeZone: given?.timeZone ?? timeZone,
      platform: given?.platform ?? "web",
      deviceCapabilities: given?.deviceCapabilities ?? device,
      theme: given?.theme ?? (this.#prefersDark.matches ? "dark" : "light"),
      displayMode: this.#mode,
      availableDisplayModes: [...new Set(["inline" as const, ...(this.#options?.displayModes ?? [])])],
    };
  }

  /** Makes the page and the app reflect the latest state. */
  #sync(): void {
    const options = this.#options;
    if (!options) return;
    this.#stage.showStatus(this.status, options.toolResult);
    this.#running?.resizer.constrain(options.hostContext?.containerDimensions);
    this.#running?.delivery?.send(options, this.#context());
  }

  #setStatus(status: ViewStatus): void {
    this.status = status;
    this.#stage.showStatus(status, this.#options?.toolResult);
    // Deferred, so that a handler can use the view that `mount` returns, and cannot break loading by throwing.
    const onStatus = this.#options?.onStatus;
    if (onStatus) queueMicrotask(() => onStatus(status));
  }
}
