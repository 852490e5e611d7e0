import { execFileSync } from "node:child_process";
import { cpSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { generatePolicyKey } from "../../../src/policy/signing.ts";
import { createProject } from "../../support/cli.ts";
import { startGateway, type TestGateway } from "../../support/gateway.ts";
import { startOfficialServer } from "../../support/official.ts";
import { rawClient } from "../../support/raw-client.ts";
import { listen, startMock, tool } from "../../support/upstreams.ts";

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

async function initProject(id: string, flags = "") {
  const project = createProject({ SALLYPORT_OPERATOR_TOKEN: gateway.operatorToken });
  onTestFinished(project.remove);
  const made = await project.json(`init ${id} --gateway ${gateway.url}${flags}`);
  const client = async (upstream: string) =>
    rawClient(`${gateway.url}/mcp/${id}/${upstream}`, (await project.json("token ada")).token, "modern");
  return { ...project, made, client };
}

const withTools = (tools) => ({ upstreams: { crm: { url: "https://crm.example.com/mcp", tools } } });

test("from an empty folder to an approved call of an official server, with its trail", async () => {
  const official = await startOfficialServer();
  onTestFinished(official.stop);
  const project = await initProject("first");
  expect(statSync(join(project.folder, project.made.policyKeyFile)).mode & 0o777).toBe(0o600);
  const git = (...args) => execFileSync("git", args, { cwd: project.folder, encoding: "utf8" });
  git("init", "--quiet");
  expect(git("ls-files", "--others", "--exclude-standard")).toBe("policy.jsonc\npolicy.schema.json\nsallyport.json\n");

  await project.json(`policy draft ${official.url} --name clock`);
  expect(project.read("policy.jsonc")).toContain("// The pages that may embed apps");
  expect((await project.run("policy push")).stdout).toMatch(/WIDENS \+ upstreams\.clock[\s\S]*Published version 1/);
  expect((await project.json("doctor")).findings.filter(({ status }) => status !== "ok")).toEqual([]);

  const follower = project.start(["audit", "--follow", "--tool", "get-time", "--kind", "decision"]);
  onTestFinished(() => void follower.kill());
  let followed = "";
  follower.stdout.on("data", (chunk) => (followed += chunk));
  const client = await project.client("clock");
  expect((await client.call("get-time")).reason).toBe("approval_required");
  await vi.waitFor(() => expect(followed).toMatch(/deny .* approval_required\n +Approve the call/), {
    timeout: 30_000,
  });
  const [pending] = (await project.json("approvals")).approvals;
  await project.json(["approvals", "approve", pending.id]);
  expect((await client.call("get-time")).result.content).toHaveLength(1);
  await vi.waitFor(() => expect(followed.match(/ (allow|deny) /g)).toEqual([" deny ", " allow "]), { timeout: 30_000 });

  const all = await project.run("audit --all --json --decision deny");
  expect(JSON.parse(all.stdout)).toMatchObject({ subject: "ada", reason: "approval_required" });
});

describe("policy draft", () => {
  const uri = "ui://board/main.html";
  const ui = { csp: { connectDomains: ["https://API.example.com/", "*"] }, permissions: { camera: {} } };
  const startBoard = async (kind: string) => {
    const mock = await startMock({
      kind,
      html: "<p>één</p>",
      tools: [
        tool("look", { annotations: { readOnlyHint: true }, vendorField: 1, _meta: { ui: { resourceUri: uri } } }),
        tool("wipe\u001b[2J", { _meta: { ui: { visibility: ["model"] } } }),
        tool("*"),
      ],
      on: {
        "resources/list": () => ({ resources: [{ uri, name: "board", _meta: { ui } }] }),
        "resources/read": () => ({
          contents: [{ uri, mimeType: "text/html;profile=mcp-app", blob: Buffer.from(mock.html).toString("base64") }],
        }),
      },
    });
    onTestFinished(mock.stop);
    return mock;
  };

  test.each(["modern", "sse"])("trusts nothing that a %s server says, and calls no tool", async (kind) => {
    const mock = await startBoard(kind);
    const project = createProject();
    onTestFinished(project.remove);
    const { stdout } = await project.run(
      `policy draft ${mock.url} --name mock --transport ${kind === "sse" ? "sse" : "http"}`,
    );

    expect(stdout).toContain("wipe\\u001b[2J (needs approval");
    const { policy } = await project.json("policy check");
    const pin = expect.stringMatching(/^sha256-/);
    expect(policy.upstreams.mock.tools).toEqual({
      look: { pin },
      "wipe\u001b[2J": { approval: true, pin },
    });
    expect(Object.values(policy.apps)).toMatchObject([
      { ui: [uri], tools: ["look"], csp: { connectDomains: ["https://api.example.com"] }, permissions: ["camera"] },
    ]);
    expect(mock.calls()).toEqual([]);
  });

  test("keeps what a person decided, and takes a changed pin only when told to", async () => {
    const mock = await startBoard("legacy");
    const project = await initProject("pins", " --policy policy.yaml");
    await project.json(`policy draft ${mock.url}`);
    project.write("policy.yaml", project.read("policy.yaml").replace("approval: true", "deny: true # never"));
    await project.json("policy push");
    expect(await (await project.client("mock")).toolNames()).toEqual(["look"]);

    const reviewed = project.read("policy.yaml");
    mock.tools[0].vendorField = 2;
    mock.html = "<p>two</p>";
    expect((await project.json(`policy draft ${mock.url}`)).changed).toEqual(["look", uri]);
    expect(project.read("policy.yaml")).toBe(reviewed);
    const doctor = await project.run("doctor");
    expect(doctor.stdout).toMatch(/no longer matching its pin: look[\s\S]*failed .* ui:\/\/board.* HTML has changed/);
    expect(doctor.code).toBe(1);

    await project.json(`policy draft ${mock.url} --repin`);
    expect(project.read("policy.yaml")).toContain("deny: true # never");
    await project.json("policy push");
    expect((await project.json("policy explain mock look")).decision).toBe("allow");
  });
});

test("of two people who push at once one wins, and the other cannot undo that by accident", async () => {
  const ada = await initProject("race");
  ada.write("policy.jsonc", withTools({ read: {} }));
  await ada.json("policy push");
  const bob = createProject();
  onTestFinished(bob.remove);
  cpSync(ada.folder, bob.folder, { recursive: true });

  ada.write("policy.jsonc", withTools({ read: {}, ada: {} }));
  bob.write("policy.jsonc", withTools({ read: {}, bob: {} }));
  const results = await Promise.all([ada.run("policy push"), bob.run("policy push")]);
  expect(results.map(({ code }) => code).sort()).toEqual([0, 4]);

  const loser = results[0].code === 0 ? bob : ada;
  expect(await loser.run("policy push")).toMatchObject({ code: 4, stderr: expect.stringContaining("would undo") });
  expect((await loser.run("policy pull")).code).toBe(4);
  loser.write("policy.jsonc", withTools({ read: {}, ada: {}, bob: {} }));
  expect(await loser.json("policy push")).toMatchObject({ version: 3, changes: [{ widens: true }] });
});

test("a policy file may be in a new folder, and pull knows it however its path is spelled", async () => {
  const project = await initProject("nested", " --policy rules/policy.jsonc");
  const push = (approval) => {
    project.write("rules/policy.jsonc", withTools({ pay: { approval } }));
    return project.json("policy push");
  };
  await push(true);
  await push(false);
  await project.json("policy rollback");
  await project.json("policy pull ./rules/policy.jsonc");
  expect(await push(false)).toMatchObject({ version: 4 });
});

test("rollback publishes the old rules as a new version, and pull brings the file along", async () => {
  const project = await initProject("undo");
  const file = (approval) => `// Ours.\n${JSON.stringify(withTools({ pay: { approval } }), null, 2)}`;
  project.write("policy.jsonc", file(true));
  await project.json("policy push");
  project.write("policy.jsonc", file(false));
  expect((await project.run("policy diff --fail-on widening")).code).toBe(1);
  expect((await project.run("policy push --no-widening")).code).toBe(1);
  expect((await project.json("policy push")).version).toBe(2);

  expect(await project.json("policy rollback")).toMatchObject({ version: 3, widens: false });
  expect((await project.run("policy push")).code).toBe(4);
  await project.json("policy pull");
  expect(project.read("policy.jsonc")).toBe(file(true));
  expect(await project.json("policy push")).toMatchObject({ published: false, version: 3 });
});

test("one checkout serves staging and production, and CI needs only variables", async () => {
  const project = await initProject("staging", " --env staging");
  const production = await project.json(`init production --env production --alg ES256 --gateway ${gateway.url}`);
  const config = JSON.parse(project.read("sallyport.json"));
  for (const [name, entry] of Object.entries(config.environments)) entry.vars = { host: `${name}.example.com` };
  const ci = createProject({
    SALLYPORT_ENV: "production",
    SALLYPORT_API_KEY: project.read(production.apiKeyFile),
    SALLYPORT_POLICY_KEY: project.read(production.policyKeyFile),
  });
  onTestFinished(ci.remove);
  for (const checkout of [project, ci]) {
    checkout.write("sallyport.json", config);
    checkout.write("policy.jsonc", { hostOrigins: [`https://\${host}`] });
  }

  expect((await project.run("policy push")).stderr).toContain("Choose one with --env: staging, production");
  expect((await project.json("policy push -e staging")).changes[0].after).toBe("https://staging.example.com");
  expect((await ci.json("policy push")).changes[0].after).toBe("https://production.example.com");
  const { jws } = await ci.json("policy sign");
  const token = project.read(production.apiKeyFile).trim();
  expect((await gateway.api("PUT", "/v1/tenants/production/policy", { token, body: jws })).body).toEqual({
    version: 2,
  });
});

test("a secret from standard input reaches the upstream; keys rotate; exit codes tell failures apart", async () => {
  const mock = await startMock();
  onTestFinished(mock.stop);
  const project = await initProject("keys");
  await project.json("secret set crm-token", { input: "s3cret\r\n" });
  await project.json("policy keys rotate");
  expect(project.read(project.made.policyKeyFile)).not.toContain(project.made.publicJwk.kid);
  project.write("policy.jsonc", { upstreams: { crm: mock.entry({ auth: { type: "bearer", secret: "crm-token" } }) } });
  await project.json("policy push");
  await (await project.client("crm")).call("echo");
  expect(mock.calls()[0].headers.authorization).toBe("Bearer s3cret");

  const { id, apiKey } = await project.json("key create reader --scopes audit");
  const env = { SALLYPORT_API_KEY: apiKey };
  expect((await project.run("token ada", { env })).code).toBe(3);
  await project.json(["key", "revoke", id]);
  expect((await project.run("audit", { env })).code).toBe(3);
  expect((await project.run("polcy")).stderr).toContain("Did you mean policy?");
  expect((await project.run("tenant delete keys")).code).toBe(2);
  await project.json("tenant suspend keys");
  expect((await project.json("tenant list")).tenants).toContainEqual(
    expect.objectContaining({ id: "keys", suspended: true }),
  );
  await project.json("tenant delete keys --yes");
  expect((await project.json("init")).created).toBe(true);
});

test("a tenant hands its public key to the operator, and never needs the operator token", async () => {
  const [tenant, operator] = [createProject(), createProject({ SALLYPORT_GATEWAY: gateway.url })];
  onTestFinished(() => [tenant, operator].forEach(({ remove }) => void remove()));
  const { publicJwk, apiKeyFile } = await tenant.json(`init hosted --no-create --gateway ${gateway.url}`);
  expect(publicJwk).not.toHaveProperty("d");
  operator.write("key.json", publicJwk);
  const { stdout } = await operator.run(`tenant create hosted --policy-key key.json --data ${gateway.dataDir}`);
  tenant.write(apiKeyFile, stdout);
  expect(await tenant.json("policy push")).toMatchObject({ published: true, version: 1 });
});

test("a colleague's key signs from when it is added until it is removed", async () => {
  const project = await initProject("colleagues");
  const { privateJwk, publicJwk } = await generatePolicyKey("ES256");
  const env = { SALLYPORT_POLICY_KEY: JSON.stringify(privateJwk) };
  const kids = ({ policyKeys }) => policyKeys.map(({ kid }) => kid);
  const own = project.made.publicJwk.kid;
  expect((await project.run("policy push", { env })).code).toBe(3);

  // The gateway refuses a private key, so this passes only if the command leaves that part out.
  project.write("colleague.json", privateJwk);
  expect(kids(await project.json("policy keys add colleague.json"))).toEqual([own, publicJwk.kid]);
  expect(await project.json("policy push", { env })).toMatchObject({ published: true, version: 1 });

  // A thumbprint can start with a hyphen.
  const remove = (kid) => project.run(["policy", "keys", "remove", "--json", "--", kid]);
  expect(kids(JSON.parse((await remove(publicJwk.kid)).stdout))).toEqual([own]);
  project.write("policy.jsonc", withTools({ read: {} }));
  expect((await project.run("policy push", { env })).code).toBe(3);
  expect(await remove(publicJwk.kid)).toMatchObject({ code: 1, stderr: expect.stringContaining("no policy key") });
  expect((await remove(own)).code).toBe(1);
  expect(await project.json("policy push")).toMatchObject({ published: true, version: 2 });
});

test("the operator gives new keys to a tenant that has lost its own", async () => {
  const project = await initProject("lost");
  const { privateJwk, publicJwk } = await generatePolicyKey();
  const noOperator = { env: { SALLYPORT_OPERATOR_TOKEN: "not-the-operator-token" } };
  project.write("new.json", publicJwk);
  expect((await project.run("tenant recover lost --policy-key new.json", noOperator)).code).toBe(3);
  expect((await project.json("tenant recover lost --policy-key new.json")).policyKeys).toMatchObject([
    { kid: publicJwk.kid },
  ]);
  expect((await project.run("policy push")).code).toBe(3);
  project.write(project.made.policyKeyFile, privateJwk);

  const lostKey = { env: { SALLYPORT_API_KEY: project.read(project.made.apiKeyFile) } };
  rmSync(join(project.folder, project.made.apiKeyFile));
  expect((await project.run("key list")).code).toBe(2);
  expect((await project.run("key list --operator", noOperator)).code).toBe(3);
  const { keys } = await project.json("key list --operator");
  expect(keys).toMatchObject([{ name: "first" }]);
  project.write(project.made.apiKeyFile, (await project.run("key create new --scopes policy --operator")).stdout);
  await project.json(["key", "revoke", keys[0].id, "--operator"]);
  expect((await project.run("policy push", lostKey)).code).toBe(3);
  expect(await project.json("policy push")).toMatchObject({ published: true, version: 1 });
});

test("a stored key is never sent to another gateway, and doctor says when that is none", async () => {
  const seen = [];
  const other = await listen((request, response) => response.writeHead(404).end(void seen.push(request.headers)));
  const project = await initProject("elsewhere");
  expect((await project.run(`token ada --gateway ${other.origin}`)).stderr).toContain("No API key");
  expect((await project.run(`doctor ${other.origin}`)).stdout).toContain("not as Sallyport does");
  expect(seen.map((headers) => headers.authorization)).toEqual([undefined]);
  await other.stop();
  expect((await project.run(`tenant list --gateway ${other.origin}`)).code).toBe(5);
});
