// A host page on the built library. Tests drive it through these globals.
import "../../../../dist/lib/element.js";
import * as sallyport from "../../../../dist/lib/host.js";

const query = new URLSearchParams(location.search);
const gateway = { url: query.get("gateway"), tenant: query.get("tenant") };
const backend = sallyport.gatewayBackend({ ...gateway, token: () => window.mintToken() });
const container = document.querySelector("main");
const events = [];
const record = (name) => (detail) => void events.push([name, detail]);
const source = (name) => ({ backend, upstream: "mock", resourceUri: `ui://mock/${name}` });

/** Mounts ui://mock/`name` as `window.view`, and resolves to how loading ended. */
function show(name, options = {}) {
  window.view = sallyport.mount(container, { ...source(name), onDiagnostic: record("diagnostic"), ...options });
  return window.view.ready.then(
    () => "ready",
    ({ step, code, message }) => ({ step, code, message }),
  );
}

Object.assign(window, { sallyport, gateway, backend, container, events, record, source, show });
