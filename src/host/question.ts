import { element, isolated } from "./dom.ts";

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
  const dialog = parent ? undefined : element("dialog", { "aria-labelledby": "title", part: "dialog" }, ...content);
  const root = dialog
    ? isolated("sallyport-dialog", dialog)
    : element("section", { class: "card", part: "notice", "aria-label": title }, ...content);
  const onAbort = (): void => reject(signal?.reason);
  no.onclick = () => resolve(false);
  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) onAbort();
  (parent ?? document.body).append(root);
  if (dialog) {
    dialog.onclose = () => resolve(false);
    no.autofocus = true;
    dialog.showModal();
  }
  const answer = promise.finally(() => {
    signal?.removeEventListener("abort", onAbort);
    // Closing, unlike removing, returns the focus to where it was.
    dialog?.close();
    root.remove();
  });
  return { answer, accept: () => resolve(true) };
}
