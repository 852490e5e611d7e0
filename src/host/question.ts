import { element, isolated } from "./dom.ts";

const STYLES = `
dialog{width:34rem;box-shadow:0 12px 48px #0005}
::backdrop{background:#0007}
h2{font-size:17px;margin:0}
pre{font:13px/1.5 ui-monospace,monospace;white-space:pre-wrap;margin:12px 0;padding:12px;border-radius:6px;background:#8882}
footer{display:flex;gap:8px;justify-content:end;margin-top:12px}
button:disabled{opacity:.5}
.primary{color:#fff;background:var(--sallyport-accent,#2457d6);border-color:#0000}`;

export interface Question {
  title: string;
  body: Node[];
  decline: string;
  accept: HTMLButtonElement;
  /** Where to put the question as a card. Without it the question is a modal dialog. */
  parent?: Element;
  signal?: AbortSignal;
}

/** Puts a yes-or-no question on the host page. Only `accept` says yes. The answer rejects if `signal` aborts first. */
export function ask({ title, body, decline, accept, parent, signal }: Question): {
  answer: Promise<boolean>;
  accept(): void;
} {
  const { promise, resolve, reject } = Promise.withResolvers<boolean>();
  const no = element("button", { part: "button" }, decline);
  const content = [element("h2", { id: "title" }, title), ...body, element("footer", {}, no, accept)];
  const card = element(
    parent ? "section" : "dialog",
    { class: "card", part: "card", "aria-labelledby": "title" },
    ...content,
  );
  const dialog = card instanceof HTMLDialogElement ? card : undefined;
  const root = isolated("sallyport-question", STYLES, card);
  const onAbort = (): void => reject(signal?.reason);
  no.onclick = () => resolve(false);
  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) onAbort();
  (parent ?? document.body).append(root);
  if (dialog) {
    dialog.onclose = () => resolve(false);
    no.autofocus = true;
    dialog.showModal();
    // Focusing scrolled to the buttons, which must be reached only by passing all that is asked.
    dialog.scrollTop = 0;
  }
  const answer = promise.finally(() => {
    signal?.removeEventListener("abort", onAbort);
    // Closing, unlike removing, returns the focus to where it was.
    dialog?.close();
    root.remove();
  });
  return { answer, accept: () => resolve(true) };
}
