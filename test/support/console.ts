// Drives the console in Chromium, as a person would.
import type { Browser, BrowserContextOptions } from "playwright-core";
import { fetchHost } from "./gateway.ts";
import { META, MODERN } from "./upstreams.ts";

/** Opens a tab on the sign-in page. `problems` gathers its uncaught errors and its CSP violations. */
export async function openConsole(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: "en-US", ...options });
  const page = await context.newPage();
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  await page.exposeFunction("reportViolation", (text) => problems.push(text));
  await page.addInitScript(() => {
    if (window !== top) return;
    addEventListener("securitypolicyviolation", (event) =>
      reportViolation(`${event.violatedDirective} ${event.blockedURI}`),
    );
  });
  await page.goto(url);
  return {
    page,
    problems,
    async signIn(tenant: string, apiKey: string) {
      await page.getByLabel("Tenant").fill(tenant);
      await page.getByLabel("API key").fill(apiKey);
      await page.keyboard.press("Enter");
    },
    visit: (name: string) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click(),
    /** Replaces the editor's text, as pasting does. */
    async write(text: string) {
      await page.getByRole("textbox", { name: "Policy" }).press("ControlOrMeta+a");
      await page.keyboard.insertText(text);
    },
    async chooseFile(button: string, content: string | Buffer) {
      const chooser = page.waitForEvent("filechooser");
      await page.getByRole("button", { name: button }).click();
      await (await chooser).setFiles({ name: "file", mimeType: "text/plain", buffer: Buffer.from(content) });
    },
  };
}

/** One `tools/call` through the relay, as an agent would send it. `argumentsJson` goes exactly as written. */
export async function callTool(mcpUrl: string, token: string, name: string, argumentsJson = "{}") {
  const meta = JSON.stringify({ [`${META}protocolVersion`]: MODERN, [`${META}clientCapabilities`]: {} });
  const response = await fetchHost(mcpUrl, {
    method: "POST",
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": MODERN,
      "mcp-method": "tools/call",
      "mcp-name": `=?base64?${Buffer.from(name).toString("base64")}?=`,
    },
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":${JSON.stringify(name)},"arguments":${argumentsJson},"_meta":${meta}}}`,
  });
  return response.json();
}
