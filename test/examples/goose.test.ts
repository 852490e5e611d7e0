import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { type Demo, startDemo } from "../../examples/demo/demo.ts";
import { goose } from "../../examples/goose/example.ts";
import { launchBrowser } from "../support/browser.ts";
import { eventually, openExample } from "./pages.ts";

let demo: Demo;
let browser: Browser;
let current: Awaited<ReturnType<typeof openExample>>;

beforeAll(async () => {
  [demo, browser] = await Promise.all([startDemo([goose]), launchBrowser()]);
});
afterEach(async () => {
  await current.page.close();
  expect(current.errors).toEqual([]);
});
afterAll(() => Promise.all([browser?.close(), demo?.stop()]));

/** `sent` gathers the Goose methods and the relay's methods that the page sends from now on, but for the list's refresh. */
async function open() {
  current = await openExample(browser, `${demo.url}/goose`);
  const { page, app } = current;
  const sent = [];
  const refreshes = () => page.locator("#decisions li", { hasText: "read_list" }).count();
  await eventually(refreshes).toBe(1);
  page.on("request", (request) => {
    if (request.method() !== "POST" || !/\/(acp|mcp\/.*)$/.test(request.url())) return;
    if (!request.postData().includes("read_list")) sent.push(request.postDataJSON());
  });
  /** Makes a change that replaces the view, and waits for the new one. */
  async function replacingView(change) {
    const before = await refreshes();
    await change();
    await eventually(refreshes).toBe(before + 1);
  }
  return { ...current, sent, replacingView, count: () => app.locator("output").textContent() };
}

test("over ACP the app is read and its tools are called with Goose's methods, and a tool without an app has no view", async () => {
  const { page, app, sent, count, expectDecision } = await open();
  await eventually(() => app.locator("h1").textContent()).toBe("Packing for Lisbon");
  await app.getByLabel("Passport").click();
  await eventually(count).toBe("1 of 6");
  await expectDecision(/^allow set_packed proxy · sent over ACP/);
  expect(sent).toMatchObject([
    {
      method: "_goose/unstable/tools/call",
      params: { extensionName: "packing", name: "packing__set_packed", arguments: { item: "Passport", packed: true } },
    },
  ]);

  await page.getByRole("button", { name: "How much is packed?" }).click();
  await page.getByText("1 of 6 things are packed.").waitFor();
  expect(await page.locator("#stage iframe").count()).toBe(1);
  await app.getByLabel("Passport").click();
  await eventually(count).toBe("0 of 6");
});

test("the same component goes through the relay, which asks for an approval that ACP has to refuse", async () => {
  const { page, app, sent, count, replacingView, setStrict, expectDecision } = await open();
  await replacingView(() => setStrict(true));
  await app.getByLabel("Charger").click();
  await eventually(() => app.getByRole("alert").textContent()).toContain("not allowed");
  expect(sent.map(({ method }) => method)).toEqual(["_goose/unstable/resources/read"]);

  await replacingView(() => page.getByRole("combobox").selectOption("relay"));
  await app.getByLabel("Charger").click();
  await page.getByRole("button", { name: "Approve" }).click();
  await eventually(count).toBe("1 of 6");
  await expectDecision(/^allow set_packed relay · from the app/);
  expect(sent.map(({ method }) => method).sort()).toEqual([
    "_goose/unstable/resources/read",
    "resources/list",
    "resources/read",
    "tools/call",
    "tools/call",
  ]);
});
