import { json } from "node:stream/consumers";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { pong } from "../../examples/a2ui/pong.ts";
import { a2uiInApps } from "../../examples/a2ui-in-apps/example.ts";
import { type Demo, startDemo } from "../../examples/demo/demo.ts";
import { configuredModel } from "../../examples/demo/language-model.ts";
import { launchBrowser, type Pages, servePages } from "../support/browser.ts";
import { eventually, openExample, startLosingPong } from "./pages.ts";

const requests = [];
let endpoint: Pages;
let demo: Demo;
let browser: Browser;
/** The mock's next text, or a status to fail with. */
let reply: string | number;

beforeAll(async () => {
  endpoint = await servePages({
    async "/v1/chat/completions"(request, response) {
      requests.push({ authorization: request.headers.authorization, ...(await json(request)) });
      if (typeof reply === "number") response.writeHead(reply).end();
      else response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content: reply } }] }));
    },
  });
  const env = { DEMO_MODEL_URL: `http://127.0.0.1:${endpoint.port}/v1/`, DEMO_MODEL: "mock", DEMO_MODEL_KEY: "key" };
  [demo, browser] = await Promise.all([startDemo([pong, a2uiInApps], configuredModel(env)), launchBrowser()]);
});
afterAll(() => Promise.all([browser?.close(), demo?.stop(), endpoint?.close()]));

test("a configured model commentates Pong, under its own name, and its text stays text", async () => {
  reply = "<b>What</b> a shot!";
  const { page, app } = await openExample(browser, `${demo.url}/pong`);
  await page.getByText("Commentary by the model mock").waitFor();
  await startLosingPong(app);
  await eventually(() => page.locator("a2ui-card h4").textContent()).toBe(reply);
  await page.close();
  expect(requests[0]).toMatchObject({ authorization: "Bearer key", model: "mock" });
  expect(JSON.parse(requests[0].messages[1].content)).toEqual({ scorer: "cpu", player_score: 0, cpu_score: 1 });
});

test("a configured model names the editor's controls and rewrites the text, and its failure is shown", async () => {
  const { page, app } = await openExample(browser, `${demo.url}/studio`);
  await page.selectOption("select", "Text editor");
  await app.getByText("Edits by the model mock").waitFor();
  const draft = app.getByLabel("Draft");
  const before = await draft.inputValue();

  reply = "1. Formality\n- Warmth";
  await draft.selectText();
  await app.getByText("Warmth").waitFor();
  await app.getByRole("slider").first().fill("9");

  reply = 503;
  await app.getByRole("button", { name: "Apply" }).click();
  await app.getByText("The model endpoint answered 503.").waitFor();
  expect(await draft.inputValue()).toBe(before);

  reply = "A formal gate.";
  await app.getByRole("button", { name: "Apply" }).click();
  await eventually(() => draft.inputValue()).toBe(reply);
  expect(requests.at(-1).messages).toMatchObject([
    { content: expect.stringContaining('{"Formality":9,"Warmth":5}') },
    { content: before },
  ]);
});

test("half a configuration is an error, not a silent return to rules", () => {
  expect(configuredModel({})).toBeUndefined();
  expect(() => configuredModel({ DEMO_MODEL: "mock" })).toThrow("DEMO_MODEL_URL");
  expect(() => configuredModel({ DEMO_MODEL: "mock", DEMO_MODEL_URL: "localhost:11434" })).toThrow("base URL");
});
