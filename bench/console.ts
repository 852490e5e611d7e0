// How long the console keeps a person waiting, on a small tenant and on one ten times as large.
// Usage: npm run bench:console. BENCH_ROUNDS (default 5) and BENCH_EVENTS (the large trail, default 100,000) shorten it.
import { launchBrowser } from "../test/support/browser.ts";
import { callTool, openConsole } from "../test/support/console.ts";
import { startGateway } from "../test/support/gateway.ts";
import { startMock, tool } from "../test/support/upstreams.ts";
import { median, printTable, times } from "./harness.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
const LARGE = { tools: 5000, policyBytes: 511 * 1024, events: Number(process.env.BENCH_EVENTS ?? 100_000) };

const gateway = await startGateway();
const browser = await launchBrowser();
const mocks = [];

/** Two versions that differ in every rule, each rule with a condition of its own, and a trail over all the tools. */
async function createTenant(scale: number) {
  const names = Array.from({ length: LARGE.tools * scale }, (_, index) => `tool_${index}`);
  const description = "Looks up a record by its number and returns the fields that the user may see.";
  const mock = await startMock({
    kind: "modern",
    records: false,
    tools: names.map((name) => tool(name, { description })),
  });
  mocks.push(mock);
  const policyWith = (limit: string, padding: string) => {
    const rule = (index: number) => ({ when: `args.amount <= ${index} && user.subject != '${padding}'`, limit });
    return {
      upstreams: { crm: { url: mock.url, tools: Object.fromEntries(names.map((name, index) => [name, rule(index)])) } },
    };
  };
  const room = LARGE.policyBytes * scale - JSON.stringify(policyWith("1/minute", "")).length;
  const padding = "x".repeat(room / names.length);
  const tenant = await gateway.createTenant();
  await tenant.publish(policyWith("1/minute", padding));
  await tenant.publish(policyWith("2/minute", padding));

  const token = await tenant.token();
  await callTool(tenant.mcpUrl("crm"), token, "oldest");
  let left = LARGE.events * scale;
  const connection = async () => {
    while (left-- > 0) await callTool(tenant.mcpUrl("crm"), token, `unlisted_${left % names.length}`);
  };
  await Promise.all(Array.from({ length: 16 }, connection));
  return { tenant, names, samples: new Map<string, { waited: number; blocked: number }[]>() };
}

async function visitEveryPage({ tenant, names, samples }: Awaited<ReturnType<typeof createTenant>>) {
  const { page, signIn, chooseFile } = await openConsole(browser, `${gateway.url}/console#/approvals`);
  page.setDefaultTimeout(120_000);
  await signIn(tenant.id, tenant.apiKey);
  await page.getByText("Nothing is waiting").waitFor();

  /** In the page's own clock: from the first input or change of address until a frame in which each selector holds its text. */
  async function step(name: string, act: () => Promise<unknown>, expected: Record<string, string>) {
    await page.evaluate((texts) => {
      globalThis.measured = new Promise((resolve) => {
        let started: number | undefined;
        let lastFrame = 0;
        let blocked = 0;
        for (const type of ["keydown", "click", "hashchange"])
          addEventListener(type, ({ timeStamp }) => (started ??= timeStamp), { capture: true, once: true });
        const isShown = () =>
          texts.every(([selector, text]) => document.querySelector(selector)?.textContent.includes(text));
        const frame = () => {
          const now = performance.now();
          if (started !== undefined) blocked = Math.max(blocked, now - Math.max(lastFrame, started));
          lastFrame = now;
          if (started !== undefined && isShown()) resolve({ waited: now - started, blocked });
          else requestAnimationFrame(frame);
        };
        frame();
      });
    }, Object.entries(expected));
    await act();
    samples.set(name, [...(samples.get(name) ?? []), await page.evaluate(() => globalThis.measured)]);
  }
  const goTo = (hash: string) => () => page.evaluate((address) => location.assign(address), hash);
  const press = (key: string) => () => page.keyboard.press(key);
  const click = (text: string) => () => page.locator("button", { hasText: text }).click();

  await step("Open the activity", goTo("#/activity"), { ".events": "unlisted_", ".bars button": "" });
  await step("Find the oldest event", goTo("#/activity?tool=oldest"), { ".events": "oldest" });
  await step("Show a diff of every rule", goTo("#/history?version=2"), { ".changes": "2/minute" });
  await step("Open the editor", goTo("#/editor"), { ".findings": "Valid" });

  await page.locator(".cm-content").press("ControlOrMeta+End");
  await step("Type a fault and see it", press("x"), { ".findings": "1 problem" });
  await step("Fix it and see it valid", press("Backspace"), { ".findings": "Valid" });
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(', "audit": {"retentionDays": 7}}');
  await page.locator(".findings", { hasText: "1 change" }).waitFor();
  await step("Review", click("Review and sign"), { dialog: "retentionDays" });
  await chooseFile("Choose key file", JSON.stringify(tenant.privateJwk));
  await step("Sign and publish", click("Sign and publish"), { ".editor > .notice": "Published" });
  const { version, policy } = (await tenant.api("GET", "/policy")).body;
  await tenant.publish({ ...policy, audit: undefined, version: version + 1 });

  await step("List the tools", goTo("#/playground"), { ".tools": "tool_0" });
  await page.locator(".picker input[type=search]").fill(`tool_${names.length - 1}`.slice(0, -1));
  await step("Search the tools", press("9"), { ".tools label": `tool_${names.length - 1}` });
  await page.context().close();
}

try {
  const [small, large] = [await createTenant(0.1), await createTenant(1)];
  for (let round = 0; round < ROUNDS; round++) {
    for (const size of round % 2 ? [large, small] : [small, large]) await visitEveryPage(size);
  }
  const figure = (size: typeof small, name: string, field: "waited" | "blocked") =>
    median(size.samples.get(name).map((sample) => sample[field]));
  const rows = [...small.samples.keys()].map((name) => {
    const [before, after] = [figure(small, name, "waited"), figure(large, name, "waited")];
    const stall = figure(large, name, "blocked");
    return [name, `${before.toFixed(0)} ms`, `${after.toFixed(0)} ms`, times(after / before), `${stall.toFixed(0)} ms`];
  });
  printTable(
    `Large: ${LARGE.tools} tools, a policy of up to 512 KiB, ${LARGE.events} events. Small: a tenth of each. Median of ${ROUNDS}.`,
    ["Step", "Small", "Large", "Ratio", "Longest frame, large"],
    rows,
  );
} finally {
  await Promise.all([browser.close(), gateway.stop(), ...mocks.map((mock) => mock.stop())]);
}
