import { expect } from "vitest";

/** `expect.poll` with the patience that a loaded machine needs. */
export const eventually = (read) => expect.poll(read, { timeout: 30_000 });

/** Opens a page of the demo and waits until its app is running. */
export async function openExample(browser, url, initScript) {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  if (initScript) await page.addInitScript(initScript);
  await page.goto(url);
  const ready = () => page.locator("[data-state=ready]:not([hidden])").waitFor();
  await ready();
  return {
    page,
    errors,
    ready,
    /** Through the proxy and the loader. */
    app: page.locator("#stage").frameLocator("iframe").frameLocator("iframe").frameLocator("iframe"),
    async expectDecision(pattern) {
      const lines = async () => (await page.locator("#decisions li").allTextContents()).map((line) => line.trim());
      await eventually(lines).toContainEqual(expect.stringMatching(pattern));
    },
    async setStrict(strict) {
      const version = await page.textContent("#policy-version");
      await page.setChecked("#strict", strict);
      await eventually(() => page.textContent("#policy-version")).not.toBe(version);
    },
  };
}

/** A serve always heads for the middle of the player's side, so a paddle in the corner misses every one. */
export async function startLosingPong(app) {
  await app.locator("body").hover({ position: { x: 50, y: 2 } });
  await app.getByRole("button", { name: "Play" }).press("Enter");
}
