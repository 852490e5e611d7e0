import { CompactSign, importJWK } from "jose";
import { describe, expect, test } from "vitest";
import { formatPath } from "../../../src/policy/faults.ts";
import { parsePolicy } from "../../../src/policy/parse.ts";
import { generatePolicyKey, POLICY_TYPE, signPolicy, verifyPolicy } from "../../../src/policy/signing.ts";
import { parsed, withUpstream } from "./compiled.ts";

const faultsOf = (fields, deployment) => {
  const { faults = [] } = parsePolicy({ tenant: "acme", version: 1, ...fields }, deployment);
  return Object.fromEntries(faults.map(({ path, message }) => [formatPath(path), message]));
};

describe("parsePolicy", () => {
  test("gives every fault at once, each with its path and the nearest valid name", () => {
    const faults = faultsOf({
      version: undefined,
      hostOrigin: [],
      upstreams: {
        crm: {
          url: "crm",
          auth: { type: "bearer", secret: "a", secert: "b" },
          tools: { "a*b": {}, refund: { limit: "10/week", when: "arg.n > 1", aproval: true } },
        },
      },
      apps: { chart: { upstream: "cmr", grants: ["wsam"], csp: { connectDomains: ["'unsafe-eval'"] }, pins: ["abc"] } },
    });
    expect(faults).toEqual({
      version: "This field is required",
      hostOrigin: 'Unknown field "hostOrigin". Did you mean "hostOrigins"?',
      "upstreams.crm.url": expect.stringContaining("https"),
      "upstreams.crm.auth.secert": expect.stringContaining('Did you mean "secret"?'),
      'upstreams.crm.tools["a*b"]': expect.stringContaining("prefix"),
      "upstreams.crm.tools.refund.limit": expect.stringContaining("10/minute"),
      "upstreams.crm.tools.refund.when": expect.stringContaining('Did you mean "args"?'),
      "upstreams.crm.tools.refund.aproval": expect.stringContaining('Did you mean "approval"?'),
      "apps.chart.upstream": 'There is no upstream "cmr". Did you mean "crm"?',
      "apps.chart.grants[0]": expect.stringContaining('Did you mean "wasm"?'),
      "apps.chart.csp.connectDomains[0]": expect.stringContaining("source"),
      "apps.chart.pins[0]": expect.stringContaining("sha256-"),
    });
  });

  test("reads origins with capitals, a default port or a final slash as the clean ones", () => {
    const withOrigin = (origin) =>
      parsed({ hostOrigins: [origin], apps: { a: { csp: { connectDomains: [origin] } } } });
    expect(withOrigin("HTTPS://Chat.Example.com:443/")).toEqual(withOrigin("https://chat.example.com"));
  });

  test("refuses __proto__ as a name, where dropping it would drop a denial", () => {
    const tools = JSON.parse('{"*": {}, "__proto__": {"deny": true}}');
    expect(Object.keys(faultsOf(withUpstream({ tools })))).toEqual(["upstreams.up.tools.__proto__"]);
    expect(faultsOf({ apps: { a: { upstream: "constructor" } } })).toHaveProperty(["apps.a.upstream"]);
  });

  test("refuses UI resources without an upstream, or with two entries to govern them", () => {
    const app = { upstream: "up", ui: ["ui://a/*"] };
    const faults = faultsOf(withUpstream({}, { apps: { a: app, b: app, c: { ui: ["ui://c"] } } }));
    expect(Object.keys(faults)).toEqual(["apps.b.ui[0]", "apps.c.upstream"]);
  });

  test("holds every URL that the gateway would fetch against the deployment", () => {
    const [gatewayUrl, sandboxUrl] = [new URL("https://gateway.example.com"), new URL("https://example.net")];
    const url = "http://localhost/";
    const fields = {
      issuers: [{ issuer: "https://id.example.com", jwksUrl: url }],
      upstreams: {
        a: { url, auth: { type: "client_credentials", tokenUrl: url, clientId: "c", secret: "s" } },
        b: { url: "https://b.example.com", auth: { type: "oauth", issuer: url } },
      },
    };
    expect(faultsOf(fields, { gatewayUrl, sandboxUrl, allowPrivateUpstreams: true })).toEqual({});
    expect(Object.keys(faultsOf(fields, { gatewayUrl, sandboxUrl, allowPrivateUpstreams: false }))).toEqual([
      "issuers[0].jwksUrl",
      "upstreams.a.url",
      "upstreams.a.auth.tokenUrl",
      "upstreams.b.auth.issuer",
    ]);
  });

  test("stops listing after 1,000 faults, and says so", () => {
    const { faults } = parsePolicy({ apps: { a: { tools: Array(49_000).fill(1) } } });
    expect([faults.length, faults.at(-1).message]).toEqual([1001, "Only the first 1000 faults are listed"]);
  });

  test.for([
    ["nothing", undefined, /required/],
    ["null", null, /object/],
    ["a list", [], /object/],
    ["more than 512 KiB", { tenant: "é".repeat(300_000) }, /512 KiB/],
    ["too many values", { hostOrigins: Array(200_000).fill(1) }, /50000 values/],
    ["deep nesting", JSON.parse(`${"[".repeat(1000)}${"]".repeat(1000)}`), /levels deep/],
  ])("refuses %s with one fault", ([, input, message]) => {
    expect(parsePolicy(input).faults).toEqual([{ path: [], message: expect.stringMatching(message) }]);
  });
});

describe.for(["EdDSA", "ES256"])("signing with %s", (alg) => {
  const payload = { tenant: "acme", version: 1 };

  test("verifies under the signer's key alone", async () => {
    const [mine, other] = await Promise.all([generatePolicyKey(alg), generatePolicyKey(alg)]);
    const jws = await signPolicy(payload, mine.privateJwk);
    expect(mine.publicJwk).not.toHaveProperty("d");
    expect(await verifyPolicy(jws, [other.publicJwk, mine.publicJwk])).toEqual({
      ok: true,
      payload,
      kid: mine.publicJwk.kid,
    });
    expect((await verifyPolicy(jws, [other.publicJwk])).ok).toBe(false);
    expect((await verifyPolicy(jws, [{ ...other.publicJwk, kid: mine.publicJwk.kid }])).ok).toBe(false);
  });

  test("refuses what is tampered with, unsigned, of another type, or signed with the public key as a secret", async () => {
    const { privateJwk, publicJwk } = await generatePolicyKey(alg);
    const bytes = (value) => new TextEncoder().encode(JSON.stringify(value));
    const part = (value) => bytes(value).toBase64({ alphabet: "base64url", omitPadding: true });
    const header = { alg, typ: POLICY_TYPE, kid: publicJwk.kid };
    const sign = (changes, key) =>
      new CompactSign(bytes(payload)).setProtectedHeader({ ...header, ...changes }).sign(key);
    const [head, , signature] = (await signPolicy(payload, privateJwk)).split(".");
    const forgeries = [
      `${head}.${part({ ...payload, version: 2 })}.${signature}`,
      `${part({ ...header, alg: "none" })}.${part(payload)}.`,
      await sign({ typ: "JWT" }, await importJWK(privateJwk, alg)),
      await sign({ kid: undefined }, await importJWK(privateJwk, alg)),
      await sign({ alg: "HS256" }, bytes(publicJwk)),
      "not a JWS",
    ];
    for (const jws of forgeries) expect((await verifyPolicy(jws, [publicJwk])).ok, jws).toBe(false);
  });
});
