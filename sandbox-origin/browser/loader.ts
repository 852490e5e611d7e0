// Gives the app a parent of its own origin, which some frameworks need. The app can script this page, so nothing here
// is a guard: the guards are this page's headers, which the app inherits, and the proxy.
import type { FromLoader, ToLoader } from "../protocol.ts";
import { pageConfig } from "./page-config.ts";

const proxyOrigin = pageConfig<string>();
const app = frames[0] as Window;
/** Messages that follow the HTML wait until it has been read and written. */
let written: Promise<void> = Promise.resolve();

function send(data: FromLoader): void {
  parent.postMessage(data, proxyOrigin);
}

function reportViolation({ effectiveDirective, blockedURI }: SecurityPolicyViolationEvent): void {
  send({ violation: { directive: effectiveDirective, blocked: blockedURI } });
}

function run(html: string): void {
  // Under `Connection-Allowlist`, Chromium ends the process of a written frame that uses WebRTC. An app that merely
  // tries it gets an error instead.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(app, name);
  // `open` removes every listener, so ours come after it.
  app.document.open();
  app.addEventListener("securitypolicyviolation", reportViolation);
  app.addEventListener("error", ({ message }) => send({ error: message }));
  app.document.write(html);
  app.document.close();
}

// Where the app's frame may navigate is a matter of this page's CSP.
addEventListener("securitypolicyviolation", reportViolation);
addEventListener("message", ({ source, origin, data }: MessageEvent<ToLoader>) => {
  if (source === app && origin === location.origin) send({ message: data });
  else if (source !== parent || origin !== proxyOrigin) return;
  else if ("html" in data) written = data.html.text().then(run, (error) => send({ error: String(error) }));
  else void written.then(() => app.postMessage(data.message, location.origin));
});
send({ ready: true });
