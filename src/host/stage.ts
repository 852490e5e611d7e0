import type { CallToolResult } from "@modelcontextprotocol/client";
import type { McpUiDisplayMode } from "@modelcontextprotocol/ext-apps/app-bridge";
import { element, isolated } from "./dom.ts";
import type { ViewStatus } from "./options.ts";

const STYLES = `
iframe{display:block;border:0;width:100%;max-width:100%}
.bordered:not([popover]) iframe{border-radius:8px;outline:1px solid #8886;outline-offset:-1px}
small{opacity:.75}
header,:not(:empty)+.card{display:none}
[popover]{display:flex;flex-direction:column;padding:0;border:1px solid #8886;inset:auto 16px 16px auto;width:min(420px,90vw);height:min(360px,80vh)}
[popover].fullscreen{inset:0;width:100%;height:100%;border:0}
[popover] iframe{flex:1;min-height:0;min-width:100%;width:0!important}
[popover] header{display:flex;align-items:center;justify-content:space-between;padding:6px 12px;border-bottom:1px solid #8886;font:14px system-ui,sans-serif}`;

/** What a view puts in its container: the frame, and around it all that the app must not be able to draw over. */
export class Stage {
  readonly prompts: HTMLElement = element("div");
  readonly #title = element("span");
  readonly #notice = element("div", { class: "card", part: "notice", role: "status" });
  readonly #slot: HTMLElement;
  readonly root: HTMLElement;
  #iframe: HTMLIFrameElement | undefined;

  constructor(container: Element | ShadowRoot, onClose: () => void) {
    const close = element("button", { part: "button" }, "Close");
    close.onclick = onClose;
    this.#slot = element(
      "div",
      { part: "view" },
      element("header", {}, this.#title, close),
      this.prompts,
      this.#notice,
    );
    this.root = isolated("sallyport-view", STYLES, this.#slot);
    this.root.hidden = true;
    container.append(this.root);
  }

  reveal(title: string): void {
    this.#title.textContent = title;
    this.root.hidden = false;
  }

  showFrame(iframe: HTMLIFrameElement): void {
    this.#iframe = iframe;
    iframe.hidden = true;
    this.#slot.append(iframe);
  }

  /** The app is about to run, and should measure itself in a frame that has a size. */
  revealFrame(bordered: boolean): void {
    this.#slot.classList.toggle("bordered", bordered);
    this.#iframe?.setAttribute("title", this.#title.textContent);
    this.#iframe?.removeAttribute("hidden");
  }

  /** A view that has failed shows the text of its tool's result in the app's place. */
  showStatus(status: ViewStatus, result: CallToolResult | undefined): void {
    this.root.dataset.state = status.state;
    this.#notice.hidden = status.state === "loading" ? status.step === "initialize" : status.state !== "failed";
    if (status.state !== "failed") {
      this.#notice.replaceChildren(element("small", {}, "Loading…"));
      return;
    }
    // The result is an upstream's, and nothing has checked its shape.
    const texts = [result?.content]
      .flat()
      .flatMap((block) => (block?.type === "text" ? element("p", {}, block.text) : []));
    this.#notice.replaceChildren(...texts, element("small", {}, `The app did not load. ${status.error.message}`));
  }

  /** A popover lifts the frame above the page without moving it in the document, which would reload it. */
  showMode(mode: McpUiDisplayMode): void {
    this.#slot.classList.toggle("fullscreen", mode === "fullscreen");
    this.#slot.popover = mode === "inline" ? null : "manual";
    if (mode !== "inline" && this.root.isConnected) this.#slot.togglePopover(true);
  }

  /** Frees the container at once. Where the browser can move a live frame, the app outlasts the container's removal. */
  retire(): void {
    this.root.hidden = true;
    if (this.root.isConnected) document.body.moveBefore?.(this.root, null);
  }
}
