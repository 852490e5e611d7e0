import type { InlineTarget, ResourceTarget } from "../backend.ts";

const ENCODED = "url_encoded:";

export type Source = ResourceTarget | (InlineTarget & { html: string });

export interface Named {
  /** The component has `htmlContent`, though a binding may not have given it a value yet. */
  inline: boolean;
  htmlContent: unknown;
  upstream: string | undefined;
  resourceUri: string | undefined;
}

/**
 * The app that a component names, or nothing while its HTML is still to come. `app` is the policy's entry for inline
 * HTML. It comes from the host, since an agent that could choose the entry could choose its own permissions.
 */
export function sourceOf(
  { inline, htmlContent, upstream, resourceUri }: Named,
  app: string | undefined,
): Source | undefined {
  if (!inline && upstream && resourceUri) return { upstream, resourceUri };
  if (!inline || upstream || resourceUri)
    throw new Error("McpApp needs either htmlContent, or upstream and resourceUri.");
  if (!app) throw new Error("This host does not run inline HTML here. Give upstream and resourceUri instead.");
  if (htmlContent === undefined || htmlContent === "") return undefined;
  if (typeof htmlContent !== "string") throw new Error("htmlContent must be a string.");
  if (!htmlContent.startsWith(ENCODED)) return { app, html: htmlContent };
  try {
    return { app, html: decodeURIComponent(htmlContent.slice(ENCODED.length)) };
  } catch {
    throw new Error(`htmlContent begins with "${ENCODED}" but is not percent-encoded UTF-8.`);
  }
}
