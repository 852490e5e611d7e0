import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { openConsole } from "../../support/console.ts";
import { startGateway } from "../../support/gateway.ts";
import { startMock, tool } from "../../support/upstreams.ts";

/** Text that would run, or be styled, if it were ever parsed as HTML. */
export const MARKUP = '<img src=x onerror="document.title=1"><u>hi</u>';

export const eventually = (read) => expect.poll(read, { timeout: 30_000 });

/** One gateway, upstream and browser for a file. Any uncaught error or CSP violation fails the test that caused it. */
export function consoleFixture() {
  const shared = {};
  const tabs = [];
  beforeAll(async () => {
    const tools = ["search", "refund", "export"].map((name) => tool(name));
    [shared.gateway, shared.mock, shared.browser] = await Promise.all([
      startGateway(),
      startMock({ tools }),
      launchBrowser(),
    ]);
  });
  afterEach(async () => {
    const opened = tabs.splice(0);
    await Promise.all(opened.map(({ page }) => page.context().close()));
    expect(opened.flatMap(({ problems }) => problems)).toEqual([]);
  });
  afterAll(() => Promise.all([shared.browser?.close(), shared.gateway?.stop(), shared.mock?.stop()]));

  return Object.assign(shared, {
    /** A new tenant whose policy gives the mock, as "crm", these tool rules. */
    async tenantWith(tools, rest = {}) {
      const tenant = await shared.gateway.createTenant();
      await tenant.publish({ upstreams: { crm: { url: shared.mock.url, tools } }, ...rest });
      return tenant;
    },
    /** Opens the console at `hash`, signed in if there is a tenant. */
    async open(tenant, hash = "", { apiKey = tenant?.apiKey, ...options } = {}) {
      const tab = await openConsole(shared.browser, `${shared.gateway.url}/console${hash}`, options);
      tabs.push(tab);
      if (tenant) await tab.signIn(tenant.id, apiKey);
      return tab;
    },
  });
}
