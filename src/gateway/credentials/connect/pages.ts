import type { Context } from "hono";
import { html, raw } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { randomText } from "../../bytes.ts";
import script from "./browser/handover.ts?bundle";
import style from "./browser/pages.css?bundle";

type Markup = ReturnType<typeof html>;

/** Ends the flow with a page for the user. `advice` is for whoever runs the product, and holds nothing secret. */
export class ConnectFailure extends Error {
  readonly status: ContentfulStatusCode;
  readonly advice: string | undefined;

  constructor(status: ContentfulStatusCode, message: string, advice?: string) {
    super(message);
    this.status = status;
    this.advice = advice;
  }
}

export function startPage(c: Context, tenant: string, upstream: string, issuers: string[]): Promise<Response> {
  const buttons = issuers.map(
    (issuer) =>
      html`<button name="issuer" value="${issuer}">Sign in with ${issuer.replace(/^https?:\/\//, "")}</button>`,
  );
  const choices = buttons.length
    ? html`<p>First sign in, so that ${tenant} knows whose account to connect.</p><form method="post">${buttons}</form>`
    : html`<p>Use the Connect button in ${tenant}'s app. This link alone does not say who you are.</p>`;
  const body = html`<div id="choices">${choices}</div>
    <p id="waiting" role="status">Taking you to ${upstream}…</p>
    <form id="handover" method="post"><input type="hidden" name="token"><input type="hidden" name="opener"></form>`;
  return page(c, 200, `Connect ${upstream}`, body, script);
}

export function connectedPage(c: Context, upstream: string): Promise<Response> {
  return page(c, 200, `${upstream} is connected`, html`<p id="connected">You can close this window.</p>`, script);
}

export function failurePage(c: Context, { status, message, advice }: ConnectFailure): Promise<Response> {
  return page(c, status, "Nothing was connected", html`<p>${message}</p>${advice && html`<small>${advice}</small>`}`);
}

async function page(
  c: Context,
  status: ContentfulStatusCode,
  title: string,
  body: Markup,
  code?: string,
): Promise<Response> {
  const nonce = randomText(16);
  // There is no form-action, because browsers apply it to the redirects that follow, all through the sign-in.
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; base-uri 'none'; frame-ancestors 'none'`;
  const document = html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title}</title>
    <style nonce="${nonce}">${raw(style)}</style>
  </head>
  <body>
    <main><h1>${title}</h1>${body}</main>
    ${code && html`<script nonce="${nonce}">${raw(code)}</script>`}
  </body>
</html>`;
  return c.html(document, status, { "Content-Security-Policy": policy });
}
