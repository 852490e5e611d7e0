import { html } from "hono/html";
import type { Example } from "./example.ts";
import type { PageConfig, PolicyState } from "./wire.ts";

export interface Page {
  example: Example;
  examples: Example[];
  config: PageConfig;
  policy: PolicyState;
}

/** The frame around every example: navigation, an empty stage, the policy switch and the decisions. */
export function layout({ example, examples, config, policy }: Page): ReturnType<typeof html> {
  const links = examples.map(
    ({ id, label }) => html`<a href="/${id}" aria-current="${id === example.id ? "page" : "false"}">${label}</a>`,
  );
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${example.label} · Sallyport demo</title>
  <link rel="icon" href="data:,">
  <link rel="stylesheet" href="/${example.id}/page.css">
  <script type="module" src="/${example.id}/page.js"></script>
</head>
<body data-config="${JSON.stringify(config)}">
  <header class="masthead">
    <a class="brand" href="/">
      <svg viewBox="0 0 24 24" aria-hidden="true"><path d="M3 22V11a9 9 0 0 1 18 0v11M8.5 22V12a3.5 3.5 0 0 1 7 0v10"/></svg>
      Sallyport
    </a>
    <nav aria-label="Examples">${links}</nav>
  </header>
  <main class="page">
    <div class="intro">
      <h1>${example.title}</h1>
      <p>${example.summary}</p>
    </div>
    <div id="stage"></div>
    <aside>
      <section class="panel policy">
        <label>
          <span><strong>Stricter policy</strong> <small id="policy-version">version ${policy.version}</small></span>
          <input id="strict" type="checkbox" role="switch" autocomplete="off" ${policy.strict ? "checked" : ""}>
        </label>
        <p>${example.stricter}</p>
      </section>
      <section class="panel trail">
        <h2>Decisions <small>newest first</small></h2>
        <p id="fault" role="alert" hidden></p>
        <ol id="decisions" aria-live="polite"></ol>
      </section>
    </aside>
  </main>
</body>
</html>`;
}
