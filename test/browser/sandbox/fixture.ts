// Importing this gives a test file a browser, a CDN and a tenant with an entry for each case.
import { createHash } from "node:crypto";
import { afterAll, afterEach, beforeAll } from "vitest";
import { launchProfile, type Pages, servePages } from "../../support/browser.ts";
import { appHtml, type Stage, type StageTenant, startStage } from "./stage.ts";

export const READY = "ui/notifications/sandbox-proxy-ready";
export const hello = appHtml(() => "hello");
export const pinOf = (html) => `sha256-${createHash("sha256").update(html).digest("base64")}`;

export let stage: Stage;
export let tenant: StageTenant;
export let cdn: Pages;
/** One server under a name for each purpose. */
export const at = (name) => `http://${name}.cdn.localhost:${cdn.port}`;

beforeAll(async () => {
  cdn = await servePages({
    "/echo": ({ headers }, response) =>
      response.writeHead(200, { "access-control-allow-origin": "*" }).end(headers.origin),
    "/away": (_request, response) =>
      response.writeHead(302, { "access-control-allow-origin": "*", location: `${at("other")}/echo?away` }).end(),
    "/lib.js": "window.libraries = (window.libraries ?? 0) + 1",
    "/frame": "<script>parent.postMessage({ framed: location.hostname }, '*')</script>",
  });
  const fakeCamera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  stage = await startStage(await launchProfile({ args: fakeCamera }));
  const wide = { connectDomains: [at("*")] };
  tenant = await stage.tenant({
    upstreams: {
      crm: {
        url: "https://crm.example/mcp",
        tools: { "search_*": {}, search_payroll: { deny: true }, refund: { limit: "1/minute" }, export: {} },
        resources: ["ui://crm/*", "crm://*"],
      },
    },
    apps: {
      plain: {},
      crm: {
        upstream: "crm",
        ui: ["ui://crm/*"],
        tools: ["search_*", "refund", "unruled"],
        resources: ["crm://reports/*"],
        functions: ["showToast"],
        requests: ["ui/open-link"],
      },
      anyRequest: { requests: ["*"] },
      lists: {
        csp: {
          connectDomains: [at("connect")],
          resourceDomains: [at("resource")],
          frameDomains: [at("frame")],
          baseUriDomains: [at("base")],
        },
      },
      wide: { csp: wide },
      shared: { csp: wide, cspFromPolicy: true, sharedOrigin: true },
      blob: { grants: ["blob"] },
      wasm: { grants: ["wasm"] },
      eval: { grants: ["eval"] },
      dialogs: { grants: ["modals", "popups"] },
      camera: { permissions: ["camera"] },
      pinned: { pins: [pinOf(appHtml(() => "héllo"))] },
    },
  });
});
afterEach(() => stage.closeHosts());
afterAll(() => Promise.all([stage?.stop(), cdn?.close()]));

export async function show(url, resource, options = {}) {
  const host = await stage.host();
  return { ...host, ...(await host.mount({ url, resource, ...options })) };
}
