// A host page on the built library. Tests drive it through these globals.
import { createElement, StrictMode, useLayoutEffect, useState } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import "../../../../dist/lib/element.js";
import * as sallyport from "../../../../dist/lib/host.js";
import { McpAppView } from "../../../../dist/lib/react.js";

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

/** Sets the theme in the tick in which it mounts, and names its state handler after the locale. */
function Chat() {
  const [theme, setTheme] = useState("light");
  const [locale, setLocale] = useState("en");
  useLayoutEffect(() => setTheme("dark"), []);
  window.setLocale = (next) => flushSync(() => setLocale(next));
  return createElement(McpAppView, { ...source("raw"), hostContext: { theme, locale }, onViewState: record(locale) });
}

function renderChat() {
  window.root = createRoot(container);
  window.root.render(createElement(StrictMode, null, createElement(Chat)));
}

Object.assign(window, { sallyport, gateway, backend, container, events, record, source, show, renderChat });
