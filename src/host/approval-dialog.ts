import { whileAsking } from "./asking.ts";
import { element } from "./dom.ts";
import { ask } from "./question.ts";
import { indented, revealed } from "./readable.ts";

/** The answer of `GET …/approvals/{id}`. */
export interface Approval {
  id: string;
  status: "pending" | "approved" | "denied" | "used" | "expired";
  upstream: string;
  tool: string;
  app?: string;
  argumentsJson: string;
}

/** An app chooses the moment the dialog opens, so a click that was aimed at the app must not land on Approve. */
const ARMING_MS = 600;

type Call = Pick<Approval, "upstream" | "tool" | "app" | "argumentsJson">;

let turn: Promise<unknown> = Promise.resolve();

/** One at a time on the page. Stacked, a dialog that closes would leave another's armed button under the pointer. */
export function approvalDialog(call: Call, { signal }: { signal?: AbortSignal } = {}): Promise<boolean> {
  const answer = turn.then(() => {
    signal?.throwIfAborted();
    return whileAsking(() => show(call, signal));
  });
  turn = answer.catch(() => {});
  return answer;
}

function show({ upstream, tool, app, argumentsJson }: Call, signal: AbortSignal | undefined): Promise<boolean> {
  const approve = element("button", { class: "primary", disabled: "", part: "button primary" }, "Approve");
  const arming = setTimeout(() => approve.removeAttribute("disabled"), ARMING_MS);
  const question = ask({
    title: `Run ${revealed(tool)}?`,
    body: [
      element(
        "p",
        {},
        `${app ? `The app “${app}”` : "This conversation"} wants to run it once on “${upstream}”, with:`,
      ),
      element("pre", { dir: "ltr" }, revealed(indented(argumentsJson))),
    ],
    decline: "Deny",
    accept: approve,
    signal,
  });
  approve.onclick = question.accept;
  return question.answer.finally(() => clearTimeout(arming));
}
