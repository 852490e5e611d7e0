import type { Channel, JsonObject, OpenContext, ViewTarget } from "./backend.ts";
import { GatewayError, RequestError, type Step, ViewError } from "./errors.ts";
import { stringAt } from "./fields.ts";
import { type FrameEvents, frameAddress, ProxyFrame } from "./frame.ts";
import type { Diagnostic, ViewSource } from "./options.ts";
import { type AppResource, readAppResource } from "./resource.ts";
import type { Stage } from "./stage.ts";
import { takeTurn } from "./turns.ts";

const DOING: Record<Step, string> = {
  open: "opening the view",
  resource: "reading the app's resource",
  sandbox: "waiting for the sandbox proxy (is this page's origin in the policy's hostOrigins?)",
  initialize: "waiting for the app to initialize",
};

export interface Loaded {
  meta: AppResource["meta"];
  /** The parameters of `sandbox-resource-ready`. */
  params: JsonObject;
  channel: Channel;
  frame: ProxyFrame;
}

export interface LoadingEvents extends FrameEvents {
  onStep(step: Step): void;
}

/** One attempt to load a view. Everything that it starts ends with `abort`. */
export class Loading {
  /** The resource is read and the proxy is waiting for it. */
  readonly loaded: Promise<Loaded>;
  readonly #attempt = new AbortController();
  readonly signal: AbortSignal = this.#attempt.signal;
  #turn = new AbortController();
  readonly #source: ViewSource;
  readonly #stage: Stage;
  readonly #events: LoadingEvents;
  #frame: ProxyFrame | undefined;
  #step: Step = "open";
  #lastDiagnostic: Diagnostic | undefined;
  #prompts = 0;
  #restartDeadline: (() => void) | undefined;

  constructor(source: ViewSource, stage: Stage, events: LoadingEvents) {
    this.#source = source;
    this.#stage = stage;
    this.#events = events;
    this.loaded = this.#load();
    // A prepared view reports its failure when it is mounted, if it ever is.
    this.loaded.catch((error: unknown) => this.abort(error));
  }

  abort(reason?: unknown): void {
    this.#attempt.abort(reason);
    this.#frame?.remove();
    this.endTurn();
  }

  /** Lets the next view on the page load. */
  endTurn(): void {
    this.#turn.abort();
  }

  /** Takes a new turn if the view gave up its own, as one does that is only prepared. */
  async resumeTurn(): Promise<void> {
    this.signal.throwIfAborted();
    if (!this.#turn.signal.aborted) return;
    this.#turn = new AbortController();
    await takeTurn(this.#stage.root, this.#turn.signal);
  }

  /** Runs one step under the deadline, and names the step in whatever goes wrong. */
  async step<Result>(step: Step, work: () => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    this.#step = step;
    this.#events.onStep(step);
    const { timeoutMs = 20_000 } = this.#source;
    const { promise: interrupted, reject } = Promise.withResolvers<never>();
    const onAbort = (): void => reject(this.signal.reason);
    const onDeadline = (): void => {
      const hint = this.#lastDiagnostic ? `. Last report: ${this.#lastDiagnostic.message}` : "";
      reject(new ViewError(step, "timeout", `Timed out after ${timeoutMs} ms ${DOING[step]}${hint}`));
    };
    let deadline: ReturnType<typeof setTimeout> | undefined;
    this.#restartDeadline = () => {
      clearTimeout(deadline);
      if (this.#prompts === 0) deadline = setTimeout(onDeadline, timeoutMs);
    };
    this.#restartDeadline();
    this.signal.addEventListener("abort", onAbort);
    try {
      const result = await Promise.race([interrupted, work()]);
      this.signal.throwIfAborted();
      return result;
    } catch (error) {
      throw this.explain(error);
    } finally {
      this.#restartDeadline = undefined;
      clearTimeout(deadline);
      this.signal.removeEventListener("abort", onAbort);
    }
  }

  explain(error: unknown): ViewError {
    if (error instanceof ViewError) return error;
    const refused = error instanceof GatewayError ? error.status < 500 : error instanceof RequestError && error.reason;
    const message = `Failed ${DOING[this.#step]}: ${stringAt(error, "message") ?? error}`;
    return new ViewError(this.#step, refused ? "refused" : "failed", message, error);
  }

  async #load(): Promise<Loaded> {
    const source = this.#source;
    const context: OpenContext = { signal: this.signal, prompt: (ask) => this.#prompt(ask) };
    const turn = takeTurn(this.#stage.root, this.#turn.signal);
    const channel = await this.step("open", () => source.backend.open(targetOf(source), context));
    // Most apps declare no CSP and no permissions. The frames load on that guess while the resource is being read.
    let address = frameAddress(channel, {});
    const guessed = turn.then(() => this.#showFrame(address));
    guessed.catch(() => {});
    const { html, meta } = await this.step("resource", async () => {
      if ("html" in source && source.html !== undefined) return { html: source.html, meta: {} };
      if (!channel.request || !("resourceUri" in source)) throw new Error("there is no server to read it from");
      return readAppResource(channel.request, source.resourceUri, this.signal);
    });
    address = frameAddress(channel, meta);
    let frame = await guessed;
    if (address.url.href !== frame.url.href) frame = this.#showFrame(address);
    const acceptsBlob = await this.step("sandbox", () => frame.ready);
    // A Blob reaches the app's process without a copy at each hop. Such a proxy has the rest from its address.
    const params = acceptsBlob ? { html: new Blob([html]) } : { html, csp: meta.csp, permissions: meta.permissions };
    return { meta, params, channel, frame };
  }

  #showFrame(address: { url: URL; allow: string }): ProxyFrame {
    this.signal.throwIfAborted();
    this.#frame?.remove();
    this.#frame = new ProxyFrame(address, {
      onReload: this.#events.onReload,
      onDiagnostic: (diagnostic) => {
        this.#lastDiagnostic = diagnostic;
        this.#events.onDiagnostic(diagnostic);
        if (diagnostic.fatal) this.abort(new ViewError("sandbox", "refused", diagnostic.message, diagnostic));
      },
    });
    this.#stage.showFrame(this.#frame.iframe);
    return this.#frame;
  }

  async #prompt<Answer>(ask: (parent: Element) => Promise<Answer>): Promise<Answer> {
    this.#prompts++;
    this.#restartDeadline?.();
    try {
      return await ask(this.#stage.prompts);
    } finally {
      this.#prompts--;
      this.#restartDeadline?.();
    }
  }
}

/** Picks the fields that name the app, so that a backend is never handed the HTML or the handlers. */
function targetOf(source: ViewSource): ViewTarget {
  const { upstream, resourceUri, session, key, app, html } = source as Partial<Record<SourceField, string>>;
  if (upstream && resourceUri && html === undefined) return { upstream, resourceUri, session, key };
  if (app && typeof html === "string" && !resourceUri) return { app };
  throw new TypeError("a view needs either upstream and resourceUri, or app and html");
}

export const SOURCE_FIELDS = ["upstream", "resourceUri", "session", "key", "app", "html"] as const;
type SourceField = (typeof SOURCE_FIELDS)[number];
