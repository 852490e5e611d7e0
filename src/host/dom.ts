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

const sheets = new Map<string, CSSStyleSheet>();

const BASE_STYLES = `
:host{display:block}
:host([hidden]),[hidden]{display:none!important}
.card,button{box-sizing:border-box;font:14px/1.5 system-ui,sans-serif;color:CanvasText;background:Canvas;border:1px solid #8886;border-radius:10px;padding:16px 20px;overflow-wrap:anywhere}
button{padding:6px 16px;border-radius:6px;cursor:pointer}
p{margin:4px 0;white-space:pre-wrap}`;

/** Wraps `content` in a shadow root. */
export function isolated(name: string, styles: string, content: Node): HTMLElement {
  const root = element("div", { class: name });
  attachStyled(root, styles, content);
  return root;
}

/** Makes `host` a block, unless its page says otherwise. A constructed style sheet needs nothing from the page's CSP. */
export function attachStyled(host: HTMLElement, styles: string, content: Node): void {
  const sheet = sheets.get(styles) ?? new CSSStyleSheet();
  if (!sheets.has(styles)) sheet.replaceSync(BASE_STYLES + styles);
  sheets.set(styles, sheet);
  const shadow = host.attachShadow({ mode: "open" });
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(content);
}
