/** Builds an element. Strings become text nodes, so nothing that passes through here is parsed as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const created = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
  created.append(...children);
  return created;
}

const STYLES = `
:host{display:block}
:host([hidden]),[hidden]{display:none!important}
iframe{display:block;border:0;width:100%;max-width:100%}
.bordered iframe{border-radius:8px;outline:1px solid #8885;outline-offset:-1px}
.card,dialog,button,[popover]{box-sizing:border-box;color:CanvasText;background:Canvas;border:1px solid #8886;border-radius:10px}
.card,dialog{font:14px/1.5 system-ui,sans-serif;padding:16px 20px;overflow-wrap:anywhere}
dialog{width:34rem;box-shadow:0 12px 48px #0005}
::backdrop{background:#0007}
h2{font-size:17px;margin:0}
p{margin:4px 0;white-space:pre-wrap}
small{opacity:.75}
div:not(:empty)+.card{display:none}
pre{font:13px/1.5 ui-monospace,monospace;white-space:pre-wrap;max-height:45vh;overflow:auto;margin:12px 0;padding:12px;border-radius:6px;background:#8882}
footer{display:flex;gap:8px;justify-content:end;margin-top:12px}
button{font:500 14px system-ui,sans-serif;padding:8px 16px;border-radius:6px;cursor:pointer}
button:disabled{opacity:.5}
.primary{color:#fff;background:var(--sallyport-accent,#2457d6);border-color:#0000}
[popover]{display:flex;flex-direction:column;padding:0;margin:0;inset:auto 16px 16px auto;width:min(420px,90vw);height:min(360px,80vh)}
[popover]::backdrop{display:none}
[popover].fullscreen{inset:0;width:100%;height:100%;border:0;border-radius:0}
[popover] iframe{flex:1;min-height:0;width:100%!important;height:auto!important}
header{display:none;font:14px system-ui,sans-serif;align-items:center;justify-content:space-between;padding:6px 12px;border-bottom:1px solid #8886}
[popover] header{display:flex}`;

let sheet: CSSStyleSheet | undefined;

/** Wraps `content` in a shadow root with our styles. A constructed sheet needs nothing from the page's CSP. */
export function isolated(name: string, content: Node): HTMLElement {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
  }
  const root = element("div", { class: name });
  const shadow = root.attachShadow({ mode: "open" });
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(content);
  return root;
}
