import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { effectiveCsp, MAX_CSP_SOURCES } from "../../../src/policy/csp.ts";
import { matchesHostOrigin, normalizeOrigin } from "../../../src/policy/origins.ts";
import { cspSourceFault, hostOriginFault } from "../../../src/policy/source-faults.ts";

const deployed = (gateway, sandbox) => ({
  gatewayUrl: new URL(gateway),
  sandboxUrl: new URL(sandbox),
  allowPrivateUpstreams: false,
});
const production = deployed("https://gateway.example.com", "https://apps.sandbox-site.net");
const local = deployed("http://localhost:8787", "http://sandbox.localhost:8787");

const INJECTIONS = [
  "*",
  "'self'",
  "'unsafe-eval'",
  "https:",
  "data:",
  "https://*",
  "https://a.example 'unsafe-eval'",
  "https://a.example;script-src",
  "https://a.example,default-src",
  "https://a.example\n",
  "https://a.example/\r\nset-cookie:a",
  'https://a.example/"',
  "https://user@a.example",
  "https://a.*.example",
  "https://*a.example",
  "https://a.example:99999",
  "https://a.example.",
  "https://ａ.example",
  "https://0x7f.1",
  "",
];

describe("host origins", () => {
  test.each([
    "https://chat.acme.example",
    "https://chat.acme.example:8443",
    "https://*.preview.acme.example",
    "https://*.acme.co.uk",
    "https://acme.github.io",
    "http://localhost:*",
    "http://127.0.0.1:3000",
    "app://shell",
    "vscode-webview://*",
  ])("%s is accepted", (origin) => {
    expect([hostOriginFault(origin, production), hostOriginFault(origin, local)]).toEqual([undefined, undefined]);
  });

  test.each([
    ["https://*.com", "public suffix"],
    ["https://*.co.uk", "public suffix"],
    ["https://*.github.io", "public suffix"],
    ["https://*.workers.dev", "public suffix"],
    ["https://www.sandbox-site.net", "same site"],
    ["https://*.sandbox-site.net", "same site"],
    ["https://sandbox-site.net:8443", "same site"],
    ["http://chat.acme.example", "https"],
    ["https://chat.acme.example/app", "without a path"],
    ["file://host", "cannot be a host"],
    ["null", "must be an origin"],
  ])("%s is refused", (origin, why) => expect(hostOriginFault(origin, production)).toContain(why));

  test("locally, only the sandbox's own names are refused", () => {
    expect(hostOriginFault("http://acme.sandbox.localhost:1", local)).toContain("same site");
    expect(hostOriginFault("http://*.localhost:*", local)).toContain("same site");
    expect(hostOriginFault("http://*.localhost:3000", local)).toBeUndefined();
  });

  test.each([
    ["https://*.acme.example", "https://a.b.acme.example", true],
    ["https://*.acme.example", "https://acme.example", false],
    ["https://*.acme.example", "https://notacme.example", false],
    ["https://*.acme.example", "https://a.acme.example.evil.example", false],
    ["https://*.acme.example", "http://a.acme.example", false],
    ["https://*.acme.example", "https://a.acme.example:8443", false],
    ["https://*.acme.example", "https://*.acme.example", false],
    ["http://localhost:*", "http://localhost", true],
    ["http://localhost:*", "http://localhost:5173", true],
    ["http://localhost:*", "http://localhost.evil.example:5173", false],
    ["app://shell", "app://shell", true],
    ["vscode-webview://*", "vscode-webview://1a2b", true],
    ["vscode-webview://*", "null", false],
  ])("%s against %s is %s", (pattern, origin, matches) => expect(matchesHostOrigin([pattern], origin)).toBe(matches));

  test("are normalised to a browser's spelling", () => {
    expect(normalizeOrigin("HTTPS://Chat.Acme.example:443/")).toBe("https://chat.acme.example");
  });
});

test.each(INJECTIONS)("%j is neither a host origin nor a CSP source", (text) => {
  expect(hostOriginFault(text)).toBeDefined();
  expect(cspSourceFault(text)).toBeDefined();
});

test.each([
  ["https://gateway.example.com", production, "covers the gateway"],
  ["wss://gateway.example.com:8443/mcp/", production, "covers the gateway"],
  ["*.example.com", production, "covers the gateway"],
  ["https://apps.sandbox-site.net", production, "covers the sandbox domain"],
  ["https://acme.apps.sandbox-site.net", production, "covers the sandbox domain"],
  ["https://*.apps.sandbox-site.net", production, "covers the sandbox domain"],
  ["https://*.net", production, "covers the sandbox domain"],
  ["https://cdn.example.com", production, undefined],
  ["http://127.0.0.1:8787", local, "covers the gateway"],
  ["http://localhost:*", local, "covers the gateway"],
  ["http://*.localhost:8787", local, "covers the sandbox domain"],
  ["http://localhost:3000", local, undefined],
])("the CSP source %s is judged against the deployment", (source, deployment, fault) =>
  expect(cspSourceFault(source, deployment)).toBe(fault),
);

describe("the effective CSP", () => {
  const grant = (allowed, declared, cspFromPolicy = false) =>
    effectiveCsp({ csp: { connectDomains: allowed }, cspFromPolicy }, { connectDomains: declared });

  test.each([
    ["https://*.cdn.example", "https://a.cdn.example", ["https://a.cdn.example"], 0],
    ["https://a.cdn.example", "https://*.cdn.example", ["https://a.cdn.example"], 1],
    ["https://*.cdn.example", "https://*.a.cdn.example", ["https://*.a.cdn.example"], 0],
    ["https://*.cdn.example", "https://cdn.example", undefined, 1],
    ["https://*.cdn.example", "https://evilcdn.example", undefined, 1],
    ["https://cdn.example", "wss://cdn.example", undefined, 1],
    ["https://cdn.example", "CDN.example:443/", ["https://cdn.example"], 0],
    ["https://cdn.example/npm/", "https://cdn.example", ["https://cdn.example/npm/"], 1],
    ["https://cdn.example/npm/", "https://cdn.example/npm/../gh/", undefined, 1],
    ["https://*.cdn.example", "https://a.cdn.example; script-src *", undefined, 1],
  ])("allowing %s and declaring %s grants %j", (allowed, declared, granted, refusals) => {
    const result = grant([allowed], [declared]);
    expect(result.granted.connectDomains).toEqual(granted);
    expect(result.refused).toHaveLength(refusals);
  });

  test("is empty for a declaration that is missing or malformed, and whole with cspFromPolicy", () => {
    const csp = { connectDomains: ["https://a.example"] };
    for (const declared of [undefined, null, 7, "https://a.example", { connectDomains: "https://a.example" }]) {
      expect(effectiveCsp({ csp, cspFromPolicy: false }, declared).granted).toEqual({});
      expect(effectiveCsp({ csp, cspFromPolicy: true }, declared).granted).toEqual(csp);
    }
  });

  test("reads a long list only as far as the limit, and says so", () => {
    const result = grant(
      ["https://*.example"],
      Array.from({ length: 1_000 }, (_, i) => `https://n${i}.example`),
    );
    expect(result.granted.connectDomains).toHaveLength(MAX_CSP_SOURCES);
    expect(result.tooLong).toEqual(["connectDomains"]);
  });

  test("admits a URL exactly when both lists do, whatever their order, and is stable when declared again", async () => {
    const pick = (...values) => fc.constantFrom(...values);
    const hosts = ["x.test", "a.x.test", "b.a.x.test", "ax.test"];
    const join = (parts) => parts.map(String).join("");
    const sources = fc.array(
      fc
        .tuple(pick("https://", "https://*."), pick(...hosts), pick("", ":81", ":*"), pick("", "/p/", "/p/q"))
        .map(join),
      { maxLength: 4 },
    );
    const urls = fc.tuple(pick("https://"), pick(...hosts), pick("", ":81"), pick("/", "/p/q", "/p/r")).map(join);
    // An independent reading of CSP's matching.
    const admits = (list, url) =>
      list.some((source) => {
        const [, hostname, port = "", path = "/"] = /^https:\/\/([^:/]+)(?::([^/]+))?(\/.*)?$/.exec(source);
        return new URLPattern({ hostname, port, pathname: path.replace(/\/$/, "/*") }).test(url);
      });
    await fc.assert(
      fc.property(sources, sources, urls, (allowed, declared, url) => {
        const { granted } = grant(allowed, declared);
        const list = granted.connectDomains ?? [];
        expect(admits(list, url)).toBe(admits(allowed, url) && admits(declared, url));
        expect(grant(allowed.toReversed(), declared.toReversed()).granted).toEqual(granted);
        expect(grant(allowed, list).granted).toEqual(granted);
      }),
      { seed: 4, numRuns: 1_000 },
    );
  });
});
