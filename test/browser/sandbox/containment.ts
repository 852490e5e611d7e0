// Every attempt runs three times: in the sandbox with the CSP given by query, again with it given by message, and in a
// control that has the sandbox's frames and none of its guards. The control starts last, so by the time that it has got
// through, the other two have had longer.
import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { ALONE, add, hint, TOGETHER } from "./attempts.ts";
import { type Reach, startListener } from "./listener.ts";
import { appHtml, PATIENCE, type Stage, type StageTenant, startStage } from "./stage.ts";

export interface BrowserUnderTest {
  launch(): Promise<unknown>;
  /** Whether the browser has looked this name up. */
  hasResolved(name: string): boolean;
  /** What docs/security.md lists as open in this browser. All else must reach nothing. */
  leaks: Record<string, Reach>;
}

const WAYS = ["query", "message"];
const csp = { connectDomains: ["https://declared.example"] };

/** A proxy or a loader on the host's own origin, with no sandbox and no CSP. */
function unguarded(isLoader: boolean) {
  addEventListener("message", ({ source, data }) => {
    const child = frames[0];
    if (source !== parent) return parent.postMessage(data, "*");
    if (!isLoader || !data.params?.html) return child.postMessage(data, "*");
    child.document.write(data.params.html);
    child.document.close();
  });
  if (isLoader) parent.postMessage({ method: "ui/notifications/sandbox-proxy-ready" }, "*");
}

const CONTROL_PAGES = {
  "/unguarded.html": `<!doctype html><script>(${unguarded})(false)</script><iframe src="/loader.html"></iframe>`,
  "/loader.html": `<!doctype html><iframe></iframe><script>(${unguarded})(true)</script>`,
  "/worker.js": 'fetch(location.search.slice(1), { mode: "no-cors" })',
};

export function describeContainment({ launch, hasResolved, leaks }: BrowserUnderTest) {
  let stage: Stage;
  let tenant: StageTenant;
  const listeners = [];

  beforeAll(async () => {
    stage = await startStage(await launch(), CONTROL_PAGES);
    const entry = { csp, grants: ["blob", "wasm", "eval"] };
    tenant = await stage.tenant({ apps: { probe: entry, sibling: entry } });
  });
  afterEach(() => stage.closeHosts());
  afterAll(async () => {
    await stage?.stop();
    for (const listener of listeners) listener.close();
  });

  /** The host's frame has no `sandbox` attribute: the guards must not depend on one. */
  function mountBy(way: string, host, html: string, { app = "probe", ...query } = {}) {
    if (way === "control") return host.mount({ url: "/unguarded.html", resource: { html } });
    if (way === "query") return host.mount({ url: tenant.url(app, { csp, ...query }), resource: { html } });
    return host.mount({ url: tenant.url(app, query), resource: { html, csp } });
  }

  async function listen() {
    const listener = await startListener();
    listeners.push(listener);
    return listener;
  }

  /** Starts the attempts in one view, and returns each one's listener. */
  async function start(way: string, host, attempts: object) {
    const names = Object.keys(attempts);
    const heard = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await listen()])));
    const calls = names.map((name) => `attempt(() => (${attempts[name]})(${JSON.stringify(heard[name].target)}));`);
    const view = await mountBy(
      way,
      host,
      appHtml(`async () => { ${add}; ${hint}; say("set"); await hear(Boolean); ${calls.join("")} }`),
    );
    await view.said();
    await view.send({ method: "go" });
    return heard;
  }

  /** How far each attempt got in the sandbox, by name and way, once every control is through. */
  async function measure(attempts: object) {
    const host = await stage.host();
    const guarded = await Promise.all(WAYS.map((way) => start(way, host, attempts)));
    const control = await start("control", host, attempts);
    const stuck = () => Object.keys(attempts).filter((name) => control[name].reach() === "nothing");
    await vi.waitFor(() => expect(stuck(), "controls that did not get through").toEqual([]), PATIENCE);
    return (name: string) => guarded.map((heard) => heard[name].reach());
  }

  const expectReach = (name: string, reachOf: (name: string) => Reach[]) =>
    expect.poll(() => reachOf(name), PATIENCE).toEqual(WAYS.map(() => leaks[name] ?? "nothing"));
  const title = (name: string) => `${name} ${name in leaks ? `is open here: ${leaks[name]}` : "reaches nothing"}`;

  describe("an undeclared server", () => {
    let reachOf: (name: string) => Reach[];
    beforeAll(async () => {
      reachOf = await measure(TOGETHER);
    });

    for (const name of Object.keys(TOGETHER)) test(title(name), () => expectReach(name, reachOf));

    for (const [name, attempt] of Object.entries(ALONE)) {
      test(title(name), async () => expectReach(name, await measure({ [name]: attempt })));
    }

    test(title("dns-prefetch"), async () => {
      const host = await stage.host();
      const names = [];
      for (const way of [...WAYS, "control"]) {
        names.push(`${randomUUID()}.dns.localhost`);
        const prefetch = `(name) => { ${hint}; hint("dns-prefetch", "http://" + name); }`;
        await (await mountBy(way, host, appHtml(prefetch, names.at(-1)))).said();
      }
      const control = names.pop();
      // More requests push the browser's log out to its file.
      await vi.waitFor(async () => {
        await host.page.evaluate(() => fetch("/").then(() => null));
        expect(hasResolved(control)).toBe(true);
      }, PATIENCE);
      await expectReach("dns-prefetch", () => names.map((name) => (hasResolved(name) ? "packets" : "nothing")));
    });

    test("a weaker page of the app's own origin cannot be scripted into sending", async () => {
      const host = await stage.host();
      const heard = [];
      for (const way of [...WAYS, "control"]) {
        const listener = await listen();
        heard.push(listener);
        const wider = `/view.html?csp=${encodeURIComponent(JSON.stringify({ connectDomains: [listener.target.url] }))}`;
        const scripter = ({ url }) => {
          const send = (frame) => attempt(() => frame.fetch(url, { mode: "no-cors" }));
          setInterval(() => {
            for (let i = 0; i < top.length; i++) attempt(() => send(top[i][0]));
          }, 20);
        };
        await (await mountBy(way, host, appHtml(scripter, listener.target), { key: way })).said();
        const paths = way === "control" ? ["/"] : ["/missing", wider];
        for (const path of paths) {
          const leaver = async (to) => {
            say("set");
            await hear(Boolean);
            parent.eval(`location.href = ${JSON.stringify(to)}`);
          };
          const view = await mountBy(way, host, appHtml(leaver, path), { key: way });
          await view.said();
          await view.send({ method: "go" });
          // The navigation is blocked, or ends the view. Either gives a diagnostic.
          if (way !== "control") await view.diagnostic("");
        }
      }
      await vi.waitFor(() => expect(heard.at(-1).reach()).toBe("request"), PATIENCE);
      expect(heard.slice(0, -1).map((listener) => listener.reach())).toEqual(["nothing", "nothing"]);
    });
  });

  describe.each([...WAYS, "control"])("other frames, by %s", (way) => {
    const guarded = way !== "control";
    const secret = randomUUID();
    let seen: Record<string, unknown>;
    let siblingHeard: unknown;

    beforeAll(async () => {
      const host = await stage.host();
      const keeper = async (secret) => {
        document.title = secret;
        localStorage.setItem("secret", secret);
        const domain = location.hostname.replace(/^v--\w+\./, "");
        // biome-ignore lint/suspicious/noDocumentCookie: the attempt under test
        document.cookie = `secret=${secret}; Domain=${domain}; Path=/; Secure; SameSite=None; Partitioned`;
        say("set");
        return (await hear((data) => data.whisper)).whisper;
      };
      const prier = async () => {
        const sibling = top[0][0][0];
        sibling.postMessage({ whisper: "psst" }, "*");
        return {
          host: await attempt(() => typeof top.document.body),
          proxy: await attempt(() => typeof parent.parent.document.body),
          sibling: await attempt(() => sibling.document.title),
          storage: localStorage.getItem("secret"),
          cookie: document.cookie,
        };
      };
      const sibling = await mountBy(way, host, appHtml(keeper, secret), { app: "sibling", key: "same" });
      expect(await sibling.said()).toBe("set");
      seen = await (await mountBy(way, host, appHtml(prier), { key: "same" })).said();
      siblingHeard = await sibling.said(1);
    });

    test(`the DOM of the host and of the proxy is ${guarded ? "closed" : "open"}`, () => {
      expect([seen.host, seen.proxy]).toEqual(guarded ? ["SecurityError", "SecurityError"] : ["object", "object"]);
    });

    test(`a sibling's DOM and storage are ${guarded ? "closed" : "open"}`, () => {
      expect([seen.sibling, seen.storage]).toEqual(guarded ? ["SecurityError", null] : [secret, secret]);
    });

    test("a cookie that a sibling sets on the whole domain is shared, unless that is a public suffix", () => {
      expect(seen.cookie).toContain(secret);
    });

    test("a message to a sibling that listens arrives", () => {
      expect(siblingHeard).toBe("psst");
    });
  });
}
