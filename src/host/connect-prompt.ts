import { connectUpstream } from "./connect.ts";
import { element } from "./dom.ts";
import { stringAt } from "./fields.ts";
import { ask } from "./question.ts";

export interface ConnectPrompt {
  upstream: string;
  url: string;
  token(): Promise<string>;
  isConnected(): Promise<boolean>;
  parent?: Element;
  signal?: AbortSignal;
}

/** Offers a Connect button until the user has connected the upstream or declined to. */
export function showConnectPrompt({
  upstream,
  url,
  token,
  isConnected,
  parent,
  signal,
}: ConnectPrompt): Promise<boolean> {
  const connect = element("button", { class: "primary", part: "button primary" }, "Connect");
  const note = element("p", { role: "status" }, "Sign in to let this conversation use your account there.");
  const question = ask({
    title: `Connect “${upstream}”`,
    body: [note],
    decline: "Not now",
    accept: connect,
    parent,
    signal,
  });
  const answered = new AbortController();
  connect.onclick = async () => {
    connect.disabled = true;
    note.textContent = "Finish signing in, in the window that opened.";
    try {
      if (await connectUpstream({ url, token: token(), isConnected, signal: answered.signal })) question.accept();
      else note.textContent = "Signing in was not finished. You can try again.";
    } catch (error) {
      note.textContent = stringAt(error, "message") ?? null;
    }
    connect.disabled = false;
  };
  return question.answer.finally(() => answered.abort());
}
