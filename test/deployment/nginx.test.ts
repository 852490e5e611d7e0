// deploy/nginx.conf as shipped, with TLS and public-looking hostnames, all on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { root } from "../../scripts/toolchain.mjs";
import { freePort } from "../../src/cli/serve/workerd.ts";
import { bundle, launchBrowser, servePages } from "../support/browser.ts";
import { createProject } from "../support/cli.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";
import { allowClock, expectMainJob, hostScript } from "../support/main-job.ts";
import { startOfficialServer } from "../support/official.ts";

const scratch = createProject();
const file = (name: string) => join(scratch.folder, name);
const trust = { NODE_EXTRA_CA_CERTS: file("fullchain.pem") };
const port = await freePort("127.0.0.1", 0);
const url = `https://gateway.example.com:${port}`;
const project = createProject(trust);
// Every name goes to loopback, whatever DNS would say.
const viaLoopback = { ...project, json: (args: string) => project.json(`${args} --resolve 127.0.0.1`) };
let gateway: TestGateway;

function certify(folder: string, names: string): void {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test`;
  const outputs = `-addext subjectAltName=${names} -keyout key.pem -out fullchain.pem`;
  execFileSync("openssl", `${request} ${outputs}`.split(" "), { cwd: folder, stdio: "pipe" });
}

async function startNginx(edit = (config: string) => config) {
  const site = readFileSync(join(root, "deploy/nginx.conf"), "utf8")
    .replace("127.0.0.1:8787", `127.0.0.1:${gateway.port}`)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/sallyport", scratch.folder);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const main = "daemon off; master_process off; pid nginx.pid; events {}";
  scratch.write("nginx.conf", `${main} http { ${temporary.join(" ")}\n${edit(site)} }`);
  const nginx = spawn("nginx", ["-p", scratch.folder, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: "inherit",
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  await once(nginx, "spawn").catch(() => expect.fail("Install nginx (on Debian: apt-get install nginx-light)."));
  onTestFinished(async () => void (await Promise.all([once(nginx, "exit"), nginx.kill()])));
  await vi.waitFor(() => expect(scratch.read("nginx.pid").trim()).toBe(String(nginx.pid)), { timeout: 30_000 });
}

beforeAll(async () => {
  certify(scratch.folder, "DNS:gateway.example.com,DNS:*.example.net,DNS:localhost");
  const args = ["--gateway-url", url, "--sandbox-url", `https://example.net:${port}`];
  gateway = await startGateway({ args: [...args, "--upstream-ca", file("fullchain.pem")] });
}, 60_000);
afterAll(async () => {
  await gateway.stop();
  project.remove();
  scratch.remove();
});

test("the main job runs through nginx, to an https upstream under a private CA", async () => {
  const plain = await startOfficialServer();
  onTestFinished(plain.stop);
  const tlsPort = await freePort("127.0.0.1", 0);
  const tls = `ssl_certificate ${file("fullchain.pem")}; ssl_certificate_key ${file("key.pem")}; access_log off;`;
  const front = `server { listen 127.0.0.1:${tlsPort} ssl; ${tls} location / { proxy_pass ${new URL(plain.url).origin}; } }`;
  await startNginx((site) => site + front);
  const official = { ...plain, url: `https://localhost:${tlsPort}/mcp` };
  scratch.write("host.js", hostScript(join(root, "src/host/index.ts")));
  const site = await servePages({
    "/": '<script type="module" src="/host.js"></script>',
    "/host.js": await bundle(file("host.js")),
  });
  onTestFinished(site.close);

  await viaLoopback.json(`init acme --gateway ${url} --data ${gateway.dataDir} --host-origin ${site.origin}`);
  const token = await allowClock(viaLoopback, official);
  const { findings } = await viaLoopback.json("doctor");
  expect(findings.filter(({ status }) => status !== "ok")).toMatchObject([
    { message: expect.stringContaining("private network") },
  ]);

  const browser = await launchBrowser({ mapped: { "gateway.example.com": port, "*.example.net": port } });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  await page.goto(`${site.origin}/?${new URLSearchParams({ url, tenant: "acme", token })}`);
  await expectMainJob(page, viaLoopback, official);
  expect(page.frames().map((frame) => frame.url())).toContainEqual(
    expect.stringMatching(/^https:\/\/v--\w+\.example\.net/),
  );
});

const add = (directive: string) => (site: string) => site.replace("proxy_buffering off;", `$& ${directive};`);

test.each([
  [
    "a rewritten Host",
    (site) => site.replace("$http_host", "gateway.example.com"),
    "pass the Host header on unchanged",
  ],
  ["a stripped CSP", add("proxy_hide_header Content-Security-Policy"), "no Content-Security-Policy"],
  ["apps left to share a process", add("proxy_hide_header Origin-Agent-Cluster"), "no Origin-Agent-Cluster"],
  ["an added cookie", add("add_header Set-Cookie route=1 always"), "a cookie"],
])("doctor finds %s", async (_name, edit, finding) => {
  await startNginx(edit);
  const doctor = await project.run(`doctor ${url} --resolve 127.0.0.1`);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining(finding) });
});

test("doctor finds a certificate without the wildcard", async () => {
  certify(scratch.folder, "DNS:gateway.example.com");
  await startNginx();
  const doctor = await project.run(`doctor ${url} --resolve 127.0.0.1`);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("certificate that covers *.example.net") });
});
