// Runs official MCP Apps, unmodified, under policies/official-apps.json, and checks what each one visibly does.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, vi } from "vitest";
import { PATIENCE, pageScript } from "./stage.ts";

const POLICY = JSON.parse(readFileSync(new URL("../../../policies/official-apps.json", import.meta.url), "utf8"));

export async function foreignHostPages() {
  const page = async (name) => `<!doctype html><body><script type="module">${await pageScript(name)}</script>`;
  return { "/bridge": await page("bridge-host.ts"), "/renderer": await page("renderer-host.ts") };
}

export const appIn = (page) => page.frameLocator("iframe").frameLocator("iframe").frameLocator("iframe");

export const seeText = (text) => (app) => app.getByText(text).first().waitFor();

export async function clickGivesNewTime(app) {
  const time = app.getByText(/^\d{4}-\d\d-\d\dT/);
  const first = await time.innerText();
  await app.getByRole("button", { name: "Get Server Time" }).click();
  await vi.waitFor(async () => expect(Date.parse(await time.innerText())).toBeGreaterThan(Date.parse(first)), PATIENCE);
}

export const grantsOf = (name: string): string[] => POLICY.apps[name].grants ?? [];

/** Shows one app through the relay, with its entry of the example policy and any `changes` to that. */
export async function showOfficialApp(stage, { name, server, tool, input, changes, hostPath = "/bridge" }) {
  const tenant = await stage.tenant({
    upstreams: { [name]: { ...POLICY.upstreams[name], url: server.url } },
    apps: { [name]: { ...POLICY.apps[name], ...changes } },
  });
  const { page } = await stage.host(stage.site.origin + hostPath);
  const token = await tenant.token({ actor: "host" });
  const options = { sandboxUrl: tenant.url(name), mcpUrl: tenant.mcpUrl(name), token, tool, input };
  await page.evaluate((options) => window.show(options), options);
  const diagnostics = () => page.evaluate(() => window.diagnostics);
  return {
    page,
    app: appIn(page),
    diagnostics,
    /** All but the blocked `eval` with which the official SDK's zod finds out that it has none. */
    complaints: async () => (await diagnostics()).filter(({ message }) => !message.endsWith('blocked "eval".')),
    keepScreenshot: () =>
      page.screenshot({ path: fileURLToPath(new URL(`../../../test-results/apps/${name}.png`, import.meta.url)) }),
  };
}
