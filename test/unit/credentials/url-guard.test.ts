import { describe, expect, test } from "vitest";
import { urlFault } from "../../../src/policy/url-guard.ts";

// The guard is a pure function: nothing here is fetched.
const hosted = {
  gatewayUrl: new URL("https://gateway.example.com"),
  sandboxUrl: new URL("https://apps.example.net"),
  allowPrivateUpstreams: false,
};
const local = {
  gatewayUrl: new URL("http://localhost:8787"),
  sandboxUrl: new URL("http://sandbox.localhost:8787"),
  allowPrivateUpstreams: true,
};

describe("a hosted gateway", () => {
  test.each([
    "https://mcp.crm.example/mcp",
    "https://mcp.crm.example:8443/mcp?region=eu",
    "https://notapps.example.net/",
    "https://local.example.org/",
    "https://1password.example/",
  ])("fetches %s", (url) => expect(urlFault(url, hosted)).toBeUndefined());

  test.each([
    ["http://mcp.crm.example/", "https"],
    ["https://10.0.0.1/", "IP address"],
    ["https://203.0.113.7/", "IP address"],
    ["https://2130706433/", "IP address"],
    ["https://0x7f.1/", "IP address"],
    ["https://0177.0.0.1./", "IP address"],
    ["https://①②⑦.0.0.1/", "IP address"],
    ["https://[::1]/", "IP address"],
    ["https://[fd12::1]/", "IP address"],
    ["https://localhost/", "public host"],
    ["https://LOCALHOST./", "public host"],
    ["https://a.localhost../", "public host"],
    ["https://%6cocalhost/", "public host"],
    ["https://database/", "public host"],
    ["https://printer.local/", "public host"],
    ["https://api.prod.svc/", "public host"],
    ["https://router.home.arpa/", "public host"],
    ["https://gateway.example.com/mcp/acme/crm", "this gateway"],
    ["https://GATEWAY.example.com.:8443/", "this gateway"],
    ["https://apps.example.net/", "this gateway"],
    ["https://acme.apps.example.net/", "this gateway"],
  ])("refuses %s", (url, fault) => expect(urlFault(url, hosted)).toContain(fault));
});

describe("a gateway that allows private upstreams", () => {
  test.each(["http://127.0.0.1:3001/mcp", "http://localhost:3001/", "http://10.0.0.1/", "http://database/"])(
    "fetches %s",
    (url) => expect(urlFault(url, local)).toBeUndefined(),
  );

  test.each(["localhost", "127.0.0.1", "127.1", "0.0.0.0", "[::1]", "any.localhost", "acme.sandbox.localhost"])(
    "refuses itself as %s",
    (host) => expect(urlFault(`http://${host}:8787/`, local)).toContain("this gateway"),
  );
});

test.each([
  ["/mcp", "absolute"],
  ["file:///etc/hosts", "absolute"],
  ["javascript:alert(1)", "absolute"],
  ["https://user:password@mcp.crm.example/", "password"],
  ["https://mcp.crm.example/#", "fragment"],
  ["https://169.254.169.254/", "metadata"],
  ["https://2852039166/", "metadata"],
  ["https://metadata.google.internal./", "metadata"],
  ["https://[fe80::1]/", "link-local"],
  ["https://[fd00:ec2::254]/", "metadata"],
  ["https://[::ffff:169.254.169.254]/", "IPv6"],
  ["https://[::ffff:127.0.0.1]:8787/", "IPv6"],
])("every gateway, and an offline check, refuses %s", (url, fault) => {
  for (const deployment of [hosted, local, undefined]) expect(urlFault(url, deployment)).toContain(fault);
});
