// What push, pull and diff do when the file, the gateway and a colleague's checkout disagree.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createProject } from "../../support/cli.ts";
import { startGateway, type TestGateway } from "../../support/gateway.ts";

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const FILE = "policy.jsonc";
const inDays = (days: number) => Math.floor(Date.now() / 1000) + days * 86_400;
const withTools = (tools) => ({ upstreams: { crm: { url: "https://crm.example.com/mcp", tools } } });
let tenants = 0;

/** Two checkouts of one tenant. With `policy`, both have seen it as version 1. */
async function team(policy?: object, flags = "") {
  const [ada, bob] = [createProject({ SALLYPORT_OPERATOR_TOKEN: gateway.operatorToken }), createProject()];
  for (const { remove } of [ada, bob]) onTestFinished(remove);
  await ada.json(`init team-${++tenants} --gateway ${gateway.url}`);
  if (policy) await push(ada, policy, flags);
  cpSync(ada.folder, bob.folder, { recursive: true });
  return { ada, bob };
}

function push(project, policy: object, flags = "") {
  project.write(FILE, policy);
  return project.json(`policy push${flags}`);
}

describe("--expires-in", () => {
  test("lets two people renew in turn, and still keeps each from undoing the other's rules", async () => {
    const { ada, bob } = await team(withTools({ read: {} }), " --expires-in 1d");
    await ada.json("policy push --expires-in 2d");
    const { version, changes } = await bob.json("policy push --expires-in 3d");
    expect(version).toBe(3);
    expect(changes).toMatchObject([{ path: ["exp"], after: expect.closeTo(inDays(3), -2) }]);

    await push(bob, withTools({ read: { approval: true } }), " --expires-in 3d");
    expect((await ada.run("policy push --expires-in 2d")).code).toBe(4);
  });

  test("has diff show the renewal, and fail only on what the file changes", async () => {
    const { ada } = await team(withTools({ read: {} }), " --expires-in 1d");
    const diff = (kind) => ada.run(`policy diff --expires-in 2d --fail-on ${kind}`);
    expect(await diff("widening")).toMatchObject({ code: 0, stdout: expect.stringContaining("~ exp") });
    expect((await diff("change")).code).toBe(0);
    expect((await ada.run("policy diff --fail-on widening")).code).toBe(1);
    ada.write(FILE, withTools({ read: {}, write: {} }));
    expect((await diff("widening")).code).toBe(1);
  });

  test("is not written into the file by pull, nor dropped by a push that forgets it", async () => {
    const { ada, bob } = await team(withTools({ read: {} }), " --expires-in 1d");
    await push(ada, withTools({ read: {}, write: {} }), " --expires-in 2d");
    expect((await bob.run("policy pull")).stderr).toContain("--expires-in");
    expect(JSON.parse(bob.read(FILE))).toEqual(withTools({ read: {}, write: {} }));

    expect(await bob.run("policy push")).toMatchObject({ code: 4, stderr: expect.stringContaining("--expires-in") });
    expect(await bob.json("policy push --force")).toMatchObject({ changes: [{ path: ["exp"], widens: true }] });
    await push(bob, { ...withTools({}), exp: inDays(5) });
    expect(await push(bob, withTools({}))).toMatchObject({ published: true });
  });

  test("reaches another checkout's file with a warning, or not at all with --no-exp", async () => {
    const { ada, bob } = await team(withTools({ read: {} }));
    await ada.json("policy push --expires-in 1d");
    await bob.json("policy pull copy.jsonc");
    expect((await bob.run("policy pull copy2.jsonc")).stderr).toContain("--no-exp");
    expect(JSON.parse(bob.read("copy.jsonc")).exp).toBeCloseTo(inDays(1), -2);

    expect((await bob.json("policy pull --no-exp")).exp).toBeCloseTo(inDays(1), -2);
    expect(bob.read(FILE)).not.toContain("exp");
    expect((await bob.run("policy push")).code).toBe(4);
  });
});

describe("pull", () => {
  test("after init replaces the starter policy, but no edit to it", async () => {
    const { ada, bob } = await team();
    const starter = bob.read(FILE);
    await push(ada, { ...withTools({ read: {} }), hostOrigins: ["https://chat.example.com"] });
    for (const edit of [
      { issuers: [{ issuer: "https://id.example.com", jwksUrl: "https://id.example.com/jwks" }] },
      { audit: { retentionDays: 400 } },
      { hostOrigins: ["http://localhost:*", "https://bob.example.com"] },
      { exp: inDays(1) },
    ]) {
      bob.write(FILE, edit);
      expect((await bob.run("policy pull")).code, JSON.stringify(edit)).toBe(4);
    }
    for (const lossless of [starter, { hostOrigins: ["https://chat.example.com"] }]) {
      bob.write(FILE, lossless);
      await bob.json("policy pull");
      expect(bob.read(FILE)).toContain("crm.example.com");
      rmSync(join(bob.folder, `.sallyport/team-${tenants}@localhost_${gateway.port}/last-seen-version`));
    }
  });

  test("refuses to lose an exp that was changed or removed, and brings a colleague's", async () => {
    const [first, later] = [inDays(1), inDays(3)];
    const { ada, bob } = await team({ exp: first });
    await push(ada, { exp: later });
    for (const edit of [{ exp: inDays(2) }, {}]) {
      bob.write(FILE, edit);
      expect((await bob.run("policy pull")).code).toBe(4);
    }
    bob.write(FILE, { exp: first });
    await bob.json("policy pull");
    expect(JSON.parse(bob.read(FILE))).toEqual({ exp: later });
  });

  test("reads a file whose exp has passed", async () => {
    const { bob } = await team({});
    bob.write(FILE, { exp: 1 });
    expect((await bob.json("policy pull --no-exp")).version).toBe(1);
  });
});

test("push keeps what a colleague wrote inside a new entry, and lets a file that has it add more", async () => {
  const { ada, bob } = await team({});
  await push(ada, withTools({ "*": {}, wipe: { deny: true } }));
  for (const own of [{ "*": {} }, { "*": {}, wipe: {} }]) {
    bob.write(FILE, withTools(own));
    expect(await bob.run("policy push")).toMatchObject({ code: 4, stderr: expect.stringContaining("tools.wipe") });
  }
  const merged = withTools({ "*": { approval: true }, wipe: { deny: true }, pay: { limit: "1/day" } });
  expect(await push(bob, merged)).toMatchObject({ version: 3 });
});
