import { htmlPin } from "../src/policy/pins.ts";
import loaderScript from "./browser/loader.ts?bundle";
import style from "./browser/page.css?bundle";
import proxyScript from "./browser/proxy.ts?bundle";
import refusalScript from "./browser/refusal.ts?bundle";
import { allowAttribute } from "./frame-attributes.ts";
import type { InlineHashes } from "./headers.ts";
import type { Diagnostic, PublicEntry } from "./protocol.ts";
import { labelledOrigin } from "./view-origin.ts";

const HEAD = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Sandbox</title><style>${style}</style><body>`;

/** JSON that cannot end the element that holds it. */
export function inlineJson(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

function page(script: string, config: string, body = ""): string {
  return `${HEAD}${body}<script type="application/json">${config}</script><script>${script}</script>`;
}

/** @param entryJson From `inlineJson`, made once per policy version. */
export function proxyPage(entryJson: string, relayed: boolean, scope: string | undefined): string {
  return page(proxyScript, `{"entry":${entryJson},${inlineJson({ relayed, scope }).slice(1)}`);
}

export function loaderPage(entry: PublicEntry): string {
  const frame = `<iframe title="App" allow="${allowAttribute(entry.permissions)}"></iframe>`;
  return page(loaderScript, inlineJson(labelledOrigin(entry.sandboxOrigin, entry.tenant)), frame);
}

export function refusalPage(diagnostic: Diagnostic, tellParent: boolean): string {
  return page(refusalScript, inlineJson({ diagnostic, tellParent }));
}

let hashes: Record<"proxy" | "refusal", InlineHashes> | undefined;

export async function inlineHashes(name: "proxy" | "refusal"): Promise<InlineHashes> {
  // A pin is spelled as a CSP hash source is.
  const source = async (text: string): Promise<string> => `'${await htmlPin(text)}'`;
  hashes ??= {
    proxy: { script: await source(proxyScript), style: await source(style) },
    refusal: { script: await source(refusalScript), style: await source(style) },
  };
  return hashes[name];
}
