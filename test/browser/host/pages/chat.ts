// A React host, added to the page that host.ts has set up.
import { createElement, StrictMode, useLayoutEffect, useState } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { McpAppView } from "../../../../dist/lib/react.js";

/** Sets the theme in the tick in which it mounts, and names its state handler after the locale. */
function Chat() {
  const [theme, setTheme] = useState("light");
  const [locale, setLocale] = useState("en");
  useLayoutEffect(() => setTheme("dark"), []);
  window.setLocale = (next) => flushSync(() => setLocale(next));
  return createElement(McpAppView, { ...source("raw"), hostContext: { theme, locale }, onViewState: record(locale) });
}

window.root = createRoot(container);
window.root.render(createElement(StrictMode, null, createElement(Chat)));
