import { expect, test } from "vitest";
import { readConfig } from "../../../src/gateway/config.ts";

const good = {
  GATEWAY_URL: "https://gateway.example.com",
  SANDBOX_URL: "https://sandbox.example.net",
  GATEWAY_SECRET: "m3Vd9qL0xT7bZ2nK8cW5yH1fR6sJ4gPa",
  OPERATOR_TOKEN: "operator-8cW5yH1fR6sJ4gPa",
};

test.each([
  ["https://gateway.example.com", "https://example.net"],
  ["https://gateway.one.co.uk", "https://two.co.uk"],
  ["https://one.github.io", "https://two.github.io"],
  ["http://localhost:8787", "http://sandbox.localhost:8787"],
])("accepts a gateway at %s with a sandbox at %s", async (GATEWAY_URL, SANDBOX_URL) => {
  const config = await readConfig({ ...good, GATEWAY_URL, SANDBOX_URL });
  expect(config.sandboxUrl.origin).toBe(SANDBOX_URL);
  expect(config.allowPrivateUpstreams).toBe(false);
});

test.each([
  ["https://gateway.example.com", "https://sandbox.example.com", /shares a site/],
  ["https://example.com", "https://apps.sandbox.example.com", /shares a site/],
  ["https://gateway.example.co.uk", "https://Sandbox.Example.co.uk", /shares a site/],
  ["https://gateway.account.workers.dev", "https://sandbox.account.workers.dev", /shares a site/],
  ["https://gateway.example.com", "https://sandbox.example.com.", /SANDBOX_URL must be/],
  ["https://gateway.example.com", "https://example.com", /within the sandbox domain/],
  ["http://localhost:1", "http://localhost:2", /within the sandbox domain/],
  ["http://gateway.example.com", "https://example.net", /GATEWAY_URL must be an https origin/],
  ["https://gateway.example.com/path", "https://example.net", /GATEWAY_URL must be an https origin/],
  ["https://gateway.example.com", "example.net", /SANDBOX_URL must be/],
  ["https://gateway.example.com", "https://192.0.2.1", /SANDBOX_URL must be/],
])("refuses a gateway at %s with a sandbox at %s", async (GATEWAY_URL, SANDBOX_URL, message) => {
  await expect(readConfig({ ...good, GATEWAY_URL, SANDBOX_URL })).rejects.toThrow(message);
});

test.each([
  [{ GATEWAY_SECRET: undefined }, /GATEWAY_SECRET is not set/],
  [{ GATEWAY_SECRET: "short" }, /GATEWAY_SECRET is too weak/],
  [{ GATEWAY_SECRET: "ab".repeat(32) }, /GATEWAY_SECRET is too weak/],
  [{ GATEWAY_SECRET_PREVIOUS: "short" }, /GATEWAY_SECRET_PREVIOUS is too weak/],
  [{ OPERATOR_TOKEN: "" }, /OPERATOR_TOKEN is not set/],
  [{ OPERATOR_TOKEN: good.GATEWAY_SECRET }, /must differ/],
])("refuses the secrets %j", async (secrets, message) => {
  await expect(readConfig({ ...good, ...secrets })).rejects.toThrow(message);
});

test("names every fault at once", async () => {
  await expect(readConfig({})).rejects.toThrow(/GATEWAY_SECRET.*OPERATOR_TOKEN.*GATEWAY_URL.*SANDBOX_URL/);
});
