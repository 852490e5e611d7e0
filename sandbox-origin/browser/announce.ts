import { type Diagnostic, SANDBOX_METHOD_PREFIX } from "../protocol.ts";

/** Tells the console, the host at `hostOrigin` if there is one, and, where no app will appear, the user. */
export function announce(diagnostic: Diagnostic, hostOrigin: string | undefined): void {
  const { reason, message, fix = "", fatal } = diagnostic;
  console[fatal ? "error" : "warn"]("%s", `[sallyport] ${reason}: ${message} ${fix}`);
  if (hostOrigin && parent !== window) {
    parent.postMessage(
      { jsonrpc: "2.0", method: `${SANDBOX_METHOD_PREFIX}diagnostic`, params: diagnostic },
      hostOrigin,
    );
  }
  if (!fatal) return;
  const notice = document.createElement("div");
  notice.setAttribute("role", "alert");
  notice.append(element("strong", "This app cannot be shown"), element("p", message), element("p", fix));
  document.body.replaceChildren(notice);
}

function element(tag: string, textContent: string): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent });
}
