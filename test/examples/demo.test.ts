// Everything here runs against one `npm start`, and the last test ends it.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { relayClient } from "../../src/host/relay-client.ts";
import { launchBrowser } from "../support/browser.ts";
import { eventually, openExample, startLosingPong } from "./pages.ts";

const scratch = mkdtempSync(join(tmpdir(), "sallyport-start-"));
let npm: ChildProcess;
let browser: Browser;
let url: string;
let current: Awaited<ReturnType<typeof openExample>> | undefined;
let output = "";

const post = (path, body, headers = { "content-type": "application/json" }) =>
  fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });

/** The commands of the live processes in the group that `npm start` leads. */
function running() {
  const lines = execFileSync("ps", ["-A", "-o", "pgid=,stat=,comm="], { encoding: "utf8" }).split("\n");
  const rows = lines.map((line) => line.trim().split(/\s+/));
  return rows.filter(([group, state]) => Number(group) === npm.pid && !state.startsWith("Z")).map((row) => row[2]);
}

async function open(path, initScript) {
  current = await openExample(browser, url + path, initScript);
  return current;
}

beforeAll(async () => {
  const env = { ...process.env, TMPDIR: scratch, DEMO_MODEL: "", DEMO_MODEL_URL: "" };
  npm = spawn("npm", ["--silent", "start"], { detached: true, env, stdio: ["ignore", "pipe", "inherit"] });
  npm.stdout.setEncoding("utf8").on("data", (text) => (output += text));
  browser = await launchBrowser();
  await vi.waitUntil(() => output.includes("Ctrl-C") || npm.exitCode !== null, { timeout: 80_000 });
  expect(npm.exitCode).toBeNull();
  [url] = output.match(/http:\S+/);
});

afterEach(async () => {
  if (!current) return;
  const { page, errors } = current;
  current = undefined;
  const strict = await page.isChecked("#strict");
  await page.close();
  if (strict) await post("/policy", { strict: false });
  expect(errors).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  if (running().length > 0) process.kill(-npm.pid, "SIGKILL");
  rmSync(scratch, { recursive: true, force: true });
});

describe("the front page", () => {
  test("runs the official app, lists what is allowed and refused, and follows the policy switch", async () => {
    const { app, expectDecision, setStrict } = await open("/");
    const time = () => app.locator("#server-time").textContent();
    await eventually(time).toMatch(/^\d{4}-/);
    await expectDecision(/^allow get-time relay · from the model · policy 1$/);
    await expectDecision(/^deny set-time relay · from the model · tool_not_allowed/);

    const first = await time();
    await app.getByText("Get Server Time").click();
    await eventually(async () => Date.parse(await time())).toBeGreaterThan(Date.parse(first));
    await expectDecision(/^allow get-time relay · from the app/);
    await app.getByText("Send Message").click();
    await expectDecision(/^allow ui\/message proxy/);
    await app.getByText("Open Link").click();
    await expectDecision(/^deny .*proxy .*ui\/open-link/);
    // The official app does not catch the refusal of its link.
    current.errors.length = 0;

    await setStrict(true);
    await app.getByText("Get Server Time").click();
    await expectDecision(/^deny get-time relay · from the app · tool_denied$/);
    await eventually(time).toBe("[ERROR]");
  });

  test("gives the browser a token that cannot do what the API key does", async () => {
    const config = (await (await fetch(url)).text()).match(/data-config="([^"]*)"/)[1].replaceAll("&quot;", '"');
    expect(Object.keys(JSON.parse(config))).toEqual(["gatewayUrl", "tenant", "example", "servedAt"]);
    const answer = await (await post("/token", {})).json();
    expect(Object.keys(answer).sort()).toEqual(["expiresAt", "token"]);

    const status = async (route) => {
      const headers = { authorization: `Bearer ${answer.token}` };
      return (await fetch(`${JSON.parse(config).gatewayUrl}/v1/tenants/demo/${route}`, { headers })).status;
    };
    expect(await status("upstreams")).toBe(200);
    expect([401, 403]).toContain(await status("audit"));
  });

  test("refuses a form from another site, and a request for another host", async () => {
    const form = { "content-type": "text/plain", origin: "http://other.localhost" };
    expect((await post("/policy", { strict: true }, form)).status).toBe(403);
    expect((await post("/policy", { strict: "yes" })).status).toBe(400);
    const [response] = await once(request(url, { headers: { host: "other.test" } }).end(), "response");
    expect(response.resume().statusCode).toBe(403);
  });
});

describe("Pong", () => {
  const scores = (page) => page.locator("a2ui-card h1").allTextContents();
  const commentary = (page) => page.locator("a2ui-card h4").textContent();

  test("drives the native scoreboard, the commentary and the host's dialog, and Play Again resumes it", async () => {
    const { page, app, expectDecision } = await open("/pong");
    await eventually(() => page.locator("iframe").boundingBox()).toMatchObject({ width: 728, height: 502 });
    await page.getByText("Commentary by plain rules").waitFor();

    await startLosingPong(app);
    await page.getByRole("heading", { name: "The computer wins" }).waitFor();
    expect(await scores(page)).toEqual(["0", "3"]);
    await eventually(() => commentary(page)).toBe("A clean sweep for the computer!");
    await expectDecision(/^allow showWinnerModal proxy/);
    const allowed = page.locator("#decisions .allow", { hasText: "commentate_pong" });
    for (const hasText of ["proxy", "relay"]) await eventually(() => allowed.filter({ hasText }).count()).toBe(3);
    expect(await page.locator("#decisions .deny").count()).toBe(0);

    // From here a script follows the ball with the pointer, and notes when the paddle has sent it back.
    await app.locator("#ball").evaluate((ball) => {
      let last = -Infinity;
      const follow = () => {
        const { x, y, height } = ball.getBoundingClientRect();
        dispatchEvent(new PointerEvent("pointermove", { clientY: y + height / 2 }));
        if (last > 0 && x > last && x < 200) document.body.dataset.returned = "yes";
        last = x;
        requestAnimationFrame(follow);
      };
      follow();
    });
    await page.getByRole("button", { name: "Play Again" }).click();
    await eventually(() => scores(page)).toEqual(["0", "0"]);
    await app.locator("body[data-returned]").waitFor();
    expect(await app.locator("body").evaluate(() => document.hasFocus())).toBe(true);
  });

  test("loses its commentary to the stricter policy, whatever the agent allows, and takes the arrow keys", async () => {
    await post("/policy", { strict: true });
    const { page, app, expectDecision } = await open("/pong");
    await app.getByRole("button", { name: "Play" }).focus();
    await page.keyboard.down("ArrowUp");
    await eventually(() => app.locator("#player").getAttribute("transform")).toBe("translate(24 0)");
    await page.keyboard.press("Enter");
    await expectDecision(/^deny .*proxy .*commentate_pong/);
    expect(Number((await scores(page))[1])).toBeGreaterThan(0);
    expect(await commentary(page)).toBe("First to three wins.");
  });
});

describe("the calculator", () => {
  const press = async (app, keys) => {
    for (const name of keys.split(" ")) await app.getByRole("button", { name, exact: true }).click();
  };

  /** While `window.held` is a list, the app's writes wait in it, as if still on their way to the host. */
  function holdWrites() {
    addEventListener("message", (event) => {
      if (!window.held || event.data.method !== "ui/notifications/data-model-change") return;
      event.stopImmediatePropagation();
      window.held.push(event);
    });
  }

  test("keeps both the agent's mode and the app's expression when their writes cross", async () => {
    const { page, app, expectDecision, setStrict } = await open("/calculator", holdWrites);
    await press(app, "sin 3 0 ) + 1 ÷ 4 =");
    await eventually(() => app.locator("output").textContent()).toBe("= 0.75");

    const inApp = () => app.locator("#mode, #expression").allTextContents();
    const inHost = () =>
      page.evaluate(() => document.querySelector("a2ui-surface").surface.dataModel.get("/calculator"));
    await page.evaluate(() => {
      window.held = [];
    });
    await press(app, "C cos π )");
    await eventually(() => page.evaluate(() => held.length)).toBe(4);
    await page.getByRole("button", { name: "Radians" }).click();
    await eventually(inHost).toEqual({ mode: "radians", expression: "sin(30)+1÷4" });
    await eventually(inApp).toEqual(["radians", "cos(π)"]);

    await page.evaluate(() => {
      const late = window.held;
      window.held = undefined;
      for (const { data, origin, source } of late) dispatchEvent(new MessageEvent("message", { data, origin, source }));
    });
    await eventually(inHost).toEqual({ mode: "radians", expression: "cos(π)" });
    expect(await inApp()).toEqual(["radians", "cos(π)"]);

    await press(app, "=");
    await eventually(() => app.locator("output").textContent()).toBe("= −1");
    await press(app, "+ =");
    await eventually(() => app.locator("output").textContent()).toBe("That is not a whole expression.");
    await setStrict(true);
    await press(app, "=");
    await expectDecision(/^deny evaluate relay · from the app · rule_failed/);
  });
});

describe("Goose", () => {
  /** `sent` gathers the Goose methods and the relay's methods that the page sends from now on, but for the list's refresh. */
  async function openGoose() {
    const { page, app } = await open("/goose");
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
    const { page, app, sent, count, expectDecision } = await openGoose();
    await eventually(() => app.locator("h1").textContent()).toBe("Packing for Lisbon");
    await app.getByLabel("Passport").click();
    await eventually(count).toBe("1 of 6");
    await expectDecision(/^allow set_packed proxy · sent over ACP/);
    expect(sent).toMatchObject([
      {
        method: "_goose/unstable/tools/call",
        params: {
          extensionName: "packing",
          name: "packing__set_packed",
          arguments: { item: "Passport", packed: true },
        },
      },
    ]);

    await page.getByRole("button", { name: "How much is packed?" }).click();
    await page.getByText("1 of 6 things are packed.").waitFor();
    expect(await page.locator("#stage iframe").count()).toBe(1);
    await app.getByLabel("Passport").click();
    await eventually(count).toBe("0 of 6");
  });

  test("the same component goes through the relay, which asks for an approval that ACP has to refuse", async () => {
    const { page, app, sent, count, replacingView, setStrict, expectDecision } = await openGoose();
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
});

describe("A2UI inside MCP Apps", () => {
  test("the counter and the editor draw their server's A2UI, and the host has none", async () => {
    const { page, app, expectDecision, setStrict } = await open("/studio");
    expect(await page.locator("option").allTextContents()).toEqual(["Counter", "Text editor"]);
    expect(await page.textContent("#status")).toBe("Connected to ui://studio/counter.html");
    expect(await (await fetch(`${url}/studio/page.js`)).text()).not.toMatch(/a2ui/i);

    const { gatewayUrl } = JSON.parse(await page.getAttribute("body", "data-config"));
    const token = async () => (await post("/token", {})).json();
    const tools = await relayClient({ url: `${gatewayUrl}/mcp/demo/studio`, token }).listTools();
    const visibleTo = (who) => tools.filter((tool) => tool._meta.ui.visibility.includes(who)).map(({ name }) => name);
    expect(visibleTo("model")).toEqual(["open_counter", "open_editor"]);
    expect(visibleTo("app")).toEqual(["change_counter", "get_controls", "apply_controls"]);

    const count = () => app.locator("h1").textContent();
    await app.getByRole("button", { name: "+10" }).click();
    await eventually(count).toBe("10");
    await setStrict(true);
    await app.getByRole("button", { name: "+10" }).click();
    await expectDecision(/^deny change_counter relay · from the app · rule_failed/);
    await app.getByRole("button", { name: "−1" }).click();
    await eventually(count).toBe("9");
    await setStrict(false);

    await page.selectOption("select", "Text editor");
    await eventually(() => page.textContent("#status")).toBe("Connected to ui://studio/editor.html");
    const draft = app.getByLabel("Draft");
    await app.getByText("Edits by plain rules").waitFor();
    const before = await draft.inputValue();
    const selected = "A sally port is really just a gate with two doors. They are never open together! ";
    await draft.evaluate((area, end) => area.focus() ?? area.setSelectionRange(0, end), selected.length);
    await app.getByLabel("Cut filler words").check();
    await app.getByRole("slider").fill("1");
    await app.getByRole("button", { name: "Apply" }).click();
    await eventually(() => draft.inputValue()).toBe(
      before.replace(selected, "A sally port is a gate with two doors. "),
    );
    await expectDecision(/^allow apply_controls relay · from the app/);
  });
});

test("it prints one URL, and Ctrl-C ends every process and removes the data", async () => {
  expect(output.match(/http:\S+/g)).toEqual([expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/)]);
  const data = () => readdirSync(scratch).filter((name) => name.startsWith("sallyport-"));
  expect(running().join()).toContain("workerd");
  expect(data()).toHaveLength(1);

  // A terminal signals the whole group.
  process.kill(-npm.pid, "SIGINT");
  await eventually(running).toEqual([]);
  await expect(fetch(url)).rejects.toThrow();
  expect(data()).toEqual([]);
});
