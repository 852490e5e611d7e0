import { expect, test } from "vitest";
import { appFrame, hostFixture } from "./fixture.ts";

const host = hostFixture();

test.each(["the document", "a shadow root"])("<mcp-app> in %s is a block that its page can hide", async (place) => {
  const page = await host.open();
  await page.evaluate((place) => {
    const csp = { httpEquiv: "Content-Security-Policy", content: "style-src 'none'" };
    document.head.append(Object.assign(document.createElement("meta"), csp));
    const parent = place === "the document" ? container : container.attachShadow({ mode: "open" });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(".closed { display: none } .grid { display: grid }");
    (container.shadowRoot ?? document).adoptedStyleSheets = [sheet];
    window.element = parent.appendChild(Object.assign(document.createElement("mcp-app"), source("raw")));
  }, place);
  await appFrame(page);
  const displayWith = (properties) =>
    page.evaluate((properties) => getComputedStyle(Object.assign(element, properties)).display, properties);

  expect(await displayWith({})).toBe("block");
  expect(await displayWith({ hidden: true })).toBe("none");
  expect(await displayWith({ hidden: false, className: "closed" })).toBe("none");
  expect(await displayWith({ className: "grid" })).toBe("grid");
  expect(await displayWith({ className: "" })).toBe("block");
  expect(await page.locator("iframe").boundingBox()).toMatchObject({ width: 800 });
});
