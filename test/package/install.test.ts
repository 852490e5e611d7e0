// Installs the package outside the checkout, as its users do, and uses it on the machine's own Node, which may be 20.
// The git install takes the last commit, without uncommitted changes.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/toolchain.mjs";
import { launchBrowser, servePages } from "../support/browser.ts";
import { createProject } from "../support/cli.ts";
import { allowClock, expectMainJob, hostScript } from "../support/main-job.ts";
import { startOfficialServer } from "../support/official.ts";

const { devDependencies, peerDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
// Without what npm adds for a script: the checkout's own Node, and settings that name the checkout.
const PATH = process.env.PATH.split(delimiter)
  .filter((folder) => !folder.includes("node_modules"))
  .join(delimiter);
const env = { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name))), PATH };
const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });

const EVERY_SUBPATH = `
import { mcpAppCatalog } from "sallyport/a2ui";
import catalog from "sallyport/a2ui/catalog.json" with { type: "json" };
import { acpBackend } from "sallyport/acp";
import { McpAppElement } from "sallyport/element";
import { mount } from "sallyport/host";
import { signPolicy } from "sallyport/policy";
import { McpAppView } from "sallyport/react";

const loaded = [mcpAppCatalog, acpBackend, McpAppElement, mount, signPolicy, McpAppView, catalog];
document.title = loaded.map((value) => typeof value).join(" ");

// These fail to fail if a declaration has decayed to any.
// @ts-expect-error
export const wrongKey = () => signPolicy({}, 5);
// @ts-expect-error
export const wrongResult = () => mount(document.body, { backend: acpBackend({} as never), html: "", app: "a", toolResult: 5 });
`;

const BACKEND = `
import { generatePolicyKey, parsePolicy, signPolicy, verifyPolicy } from "sallyport/policy";
const { privateJwk, publicJwk } = await generatePolicyKey();
const { payload } = await verifyPolicy(await signPolicy({ tenant: "acme", version: 1 }, privateJwk), [publicJwk]);
console.log(process.version, parsePolicy(payload).ok);
`;

const SOURCES = {
  async "npm pack"(folder: string) {
    await run(root, "npm", "pack", "--pack-destination", folder);
    return `./${readdirSync(folder).find((name) => name.endsWith(".tgz"))}`;
  },
  "a git URL": async () => `git+${pathToFileURL(root).href.replace(/\/$/, "")}`,
};

test.each(Object.keys(SOURCES))("installed from %s, it runs the main job and builds with Vite", async (source) => {
  const project = createProject({ PATH }, ["node_modules/.bin/sallyport"]);
  onTestFinished(project.remove);
  const inProject = (command: string, ...args: string[]) => run(project.folder, command, ...args);
  const install = (...specs: string[]) => inProject("npm", "install", "--no-audit", "--no-fund", ...specs);
  project.write("package.json", { private: true, type: "module" });
  await install(await SOURCES[source](project.folder));
  expect(readdirSync(join(project.folder, "node_modules"))).not.toContain("react");
  project.write("backend.js", BACKEND);
  const { stdout } = await inProject("node", "backend.js");
  expect(stdout).toMatch(/ true\n/);
  console.log(`Installed from ${source}, on Node ${stdout.split(" ")[0]}`);

  const tools = ["vite", "typescript", "@types/react", ...Object.keys(peerDependencies)];
  await install(...tools.map((name) => `${name}@${devDependencies[name]}`));
  project.write("main.ts", hostScript("sallyport/host"));
  project.write("subpaths.ts", EVERY_SUBPATH);
  project.write(
    "index.html",
    ["subpaths", "main"].map((name) => `<script type="module" src="${name}.ts"></script>`).join(""),
  );
  project.write("tsconfig.json", {
    compilerOptions: { strict: true, module: "nodenext", noEmit: true, skipLibCheck: true },
  });
  await inProject("node_modules/.bin/tsc");
  await inProject("node_modules/.bin/vite", "build", "--assetsDir", ".");

  const serve = project.start(["serve", "--port", "0", "--allow-private-upstreams"]);
  onTestFinished(async () => void (await Promise.all([once(serve, "exit"), serve.kill()])));
  const [banner] = await once(serve.stderr, "data");
  const url = /http:\/\/localhost:\d+/.exec(banner)?.[0] ?? expect.fail(String(banner));
  const official = await startOfficialServer();
  onTestFinished(official.stop);
  await project.json(`init acme --gateway ${url}`);
  const token = await allowClock(project, official);
  expect((await project.json("doctor")).healthy).toBe(true);

  const built = readdirSync(join(project.folder, "dist")).map((name) => [`/${name}`, project.read(`dist/${name}`)]);
  const site = await servePages(Object.fromEntries(built));
  onTestFinished(site.close);
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${site.origin}/index.html?${new URLSearchParams({ url, tenant: "acme", token })}`);
  await expectMainJob(page, project, official);
  expect(await page.title()).toBe(`${"function ".repeat(6)}object`);
});
