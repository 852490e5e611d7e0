import { quote } from "../../src/policy/app-filter.ts";
import type { ProxyConfig, ToLoader } from "../protocol.ts";
import { appGate, type Message, type Objection } from "./app-gate.ts";
import { fatal, violationDiagnostic } from "./diagnostics.ts";
import type { HostLink } from "./host-link.ts";

/** A loader speaks before its frame's `load` event. This allows for the two to arrive out of order. */
const LOADER_GRACE_MS = 2_000;
const REFUSED = -32000;

export interface FrameAttributes {
  sandbox: string;
  allow: string;
}

export type View = ReturnType<typeof openView>;

/** Loads one loader into the page, runs at most one app in it, and stands between that app and the host. */
export function openView(config: ProxyConfig, host: HostLink, url: URL, attributes: FrameAttributes) {
  const gate = appGate(config.entry.filter, config.relayed);
  const frame = document.createElement("iframe");
  const closed = new AbortController();
  let ready = false;
  let loads = 0;
  let html: Blob | undefined;
  /** The HTML as the host sent it. */
  let original: unknown;
  let spoken = false;

  const send = (data: ToLoader): void => frame.contentWindow?.postMessage(data, url.origin);

  const isOpenWith = ({ sandbox, allow }: FrameAttributes): boolean =>
    !closed.signal.aborted && sandbox === attributes.sandbox && allow === attributes.allow;

  function close(): void {
    closed.abort();
    frame.remove();
  }

  function fail(reason: string, message: string): void {
    if (closed.signal.aborted) return;
    close();
    host.report(fatal(reason, message, "Reload the view."));
  }

  function fromApp(data: unknown): void {
    spoken = true;
    const verdict = gate.judge(data);
    if ("forward" in verdict) host.send(verdict.forward);
    else refuse(verdict.refuse, verdict.replyTo);
  }

  function refuse(objection: Objection, id: unknown): void {
    const { reason, message } = objection;
    host.report({ kind: "refusal", ...objection });
    if (id !== undefined)
      send({ message: { jsonrpc: "2.0", id, error: { code: REFUSED, message, data: { reason } } } });
  }

  function fromLoader({ source, origin, data }: MessageEvent): void {
    if (source !== frame.contentWindow || origin !== url.origin) return;
    if (!ready) {
      ready = true;
      if (html !== undefined) send({ html });
    } else if (html === undefined) return;
    else if (data?.violation) host.report(violationDiagnostic(config.entry, data.violation));
    else if (data?.error)
      host.report({ kind: "error", reason: "app_error", message: `The app threw ${quote(data.error)}.` });
    else if (!data?.ready) fromApp(data?.message);
  }

  addEventListener("message", fromLoader, { signal: closed.signal });
  frame.onload = () => {
    if (++loads > 1) return fail("view_navigated", "The app navigated away from its page.");
    setTimeout(() => {
      if (!ready) fail("loader_failed", "The app's origin did not load. The policy may just have changed.");
    }, LOADER_GRACE_MS);
  };
  for (const [name, value] of Object.entries({ ...attributes, title: "App", src: url.href })) {
    frame.setAttribute(name, value);
  }
  document.body.replaceChildren(frame);

  return {
    close,

    /** Whether the loader is still unused, and was framed in the way that an app now needs. */
    suits: (wanted: FrameAttributes): boolean => isOpenWith(wanted) && html === undefined,

    /** Whether this HTML is on its way up, and has not yet begun a handshake that the host could have missed. */
    isStarting: (sent: unknown, wanted: FrameAttributes): boolean => isOpenWith(wanted) && !spoken && original === sent,

    run(admitted: Blob, sent: unknown): void {
      html = admitted;
      original = sent;
      if (ready) send({ html });
    },

    fromHost(message: Message): void {
      if (!ready || html === undefined) return;
      gate.expectReplyTo(message);
      send({ message });
    },
  };
}
