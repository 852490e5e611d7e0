// All 19 official apps. Screenshots are left in test-results/apps/.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import {
  clickGivesNewTime,
  foreignHostPages,
  grantsOf,
  seeText,
  showOfficialApp,
} from "../browser/sandbox/official-apps.ts";
import { PATIENCE, type Stage, startStage } from "../browser/sandbox/stage.ts";
import { launchProfile } from "../support/browser.ts";
import { startOfficialServer } from "../support/official.ts";
import { makeMedia, pdfSaying, serverFetch, startCdns } from "./outside.ts";

const SOFTWARE_RENDERING = { timeout: 120_000, interval: 500 };

const scratch = mkdtempSync(join(tmpdir(), "sallyport-apps-"));
const pdf = join(scratch, "gate.pdf");
const load = (name) => import(`@modelcontextprotocol/server-${name}`);
const servers = [];
let stage: Stage;
let cdns: Awaited<ReturnType<typeof startCdns>>;
let media: Awaited<ReturnType<typeof makeMedia>>;

/** Waits until this share of the screen is within a little of the colour. */
const seeColour = (colour: number[], share: number) => (_app, page) =>
  vi.waitFor(async () => {
    const found = await page.evaluate(
      async ([png, colour]) => {
        const image = await createImageBitmap(new Blob([Uint8Array.fromBase64(png)]));
        const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
        context.drawImage(image, 0, 0);
        const { data } = context.getImageData(0, 0, image.width, image.height);
        let count = 0;
        for (let at = 0; at < data.length; at += 4) count += colour.every((c, i) => Math.abs(data[at + i] - c) < 70);
        return (4 * count) / data.length;
      },
      [(await page.screenshot()).toString("base64"), colour],
    );
    expect(found).toBeGreaterThan(share);
  }, SOFTWARE_RENDERING);

const CUBE = `const scene = new THREE.Scene();
const camera = new THREE.PerspectiveCamera(60, width / height);
camera.position.z = 2.5;
const cube = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshBasicMaterial({ color: 0x00ff00 }));
cube.rotation.set(0.5, 0.5, 0);
const renderer = new THREE.WebGLRenderer({ canvas });
renderer.setSize(width, height);
renderer.render(scene.add(cube), camera);`;

const basic = { tool: "get-time", proof: clickGivesNewTime };
const APPS = {
  "basic-vanillajs": { ...basic, atRoot: true },
  "basic-vue": { ...basic, atRoot: true },
  "basic-react": basic,
  "basic-svelte": basic,
  "basic-preact": basic,
  "basic-solid": basic,
  "budget-allocator": { tool: "get-budget-data", proof: seeText(/Allocated: \$100,000/) },
  "cohort-heatmap": { tool: "get-cohort-data", proof: seeText(/^100$/) },
  "customer-segmentation": { tool: "get-customer-data", proof: seeText("Enterprise") },
  "scenario-modeler": {
    tool: "get-scenario-data",
    proof: (app) => app.locator("option", { hasText: "Bootstrapped" }).waitFor({ state: "attached" }),
  },
  "system-monitor": { tool: "get-system-info", proof: seeText(/^[1-9]\d*%$/) },
  threejs: { tool: "show_threejs_scene", input: { code: CUBE }, proof: seeColour([0, 255, 0], 0.02) },
  shadertoy: {
    tool: "render-shadertoy",
    input: { fragmentShader: "void mainImage(out vec4 c, in vec2 p) { c = vec4(1, p.x / iResolution.x, 0, 1); }" },
    proof: (app, page) => Promise.all([0, 255].map((green) => seeColour([255, green, 0], 0.05)(app, page))),
  },
  "sheet-music": {
    tool: "play-sheet-music",
    input: { abcNotation: "X:1\nT:Twinkle\nM:4/4\nL:1/4\nK:C\nC C G G | A A G2 |" },
    async proof(app) {
      await app.locator("svg text", { hasText: "Twinkle" }).waitFor();
      await app.locator(".abcjs-midi-start").click();
      await vi.waitFor(() => expect(cdns.served).toContain("paulrosen.github.io"), PATIENCE);
    },
  },
  transcript: {
    tool: "transcribe",
    async proof(app) {
      // The microphone is real, if fake; recognition would need Google's service.
      await app.locator("body").evaluate(() => {
        window.SpeechRecognition = class {
          start() {
            const result = Object.assign([{ transcript: "Open the gate" }], { isFinal: true });
            this.onresult({ results: [result] });
          }
          stop() {}
        };
      });
      await app.getByRole("button", { name: "Start" }).click();
      await app.getByRole("button", { name: "Stop" }).waitFor();
      await seeText("Open the gate")(app);
    },
  },
  map: {
    tool: "show-map",
    input: { west: -0.5, south: 51.3, east: 0.3, north: 51.7 },
    proof: seeColour([255, 0, 255], 0.15),
  },
  pdf: { tool: "display_pdf", input: { url: pdf }, proof: seeText("Two doors, never both open") },
  "wiki-explorer": {
    tool: "get-first-degree-links",
    input: { url: "https://en.wikipedia.org/wiki/Sally_port" },
    proof: seeColour([74, 144, 217], 0.001),
  },
  "video-resource": { tool: "play_video", input: { videoId: "bunny-1mb" }, proof: seeColour([0, 0, 255], 0.02) },
};

beforeAll(async () => {
  vi.stubGlobal(
    "fetch",
    serverFetch(() => media.video),
  );
  writeFileSync(pdf, pdfSaying("Two doors, never both open"));
  (await load("pdf")).allowedLocalFiles.add(pdf);
  cdns = await startCdns(() => media.tile);
  const args = [
    "--ignore-certificate-errors",
    "--enable-unsafe-swiftshader",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
  ];
  stage = await startStage(await launchProfile({ args, mapped: cdns.mapped }), await foreignHostPages());
  media = await makeMedia((await stage.host()).page);
});
afterEach(async () => {
  await stage.closeHosts();
  await Promise.all(servers.splice(0).map((server) => server.stop()));
});
afterAll(async () => {
  await stage?.stop();
  cdns?.close();
  rmSync(scratch, { recursive: true, force: true });
});

async function show(name: string, options = {}) {
  const server = await startOfficialServer(name, undefined, APPS[name].atRoot ? undefined : load);
  servers.push(server);
  return showOfficialApp(stage, { name, server, ...APPS[name], ...options });
}

test.each(Object.keys(APPS))("%s works, and nothing that it tries is refused", async (name) => {
  const { app, page, complaints, keepScreenshot } = await show(name);
  try {
    await APPS[name].proof(app, page);
  } finally {
    await keepScreenshot();
    expect.soft(await complaints()).toEqual([]);
  }
});

const granted = Object.keys(APPS).flatMap((name) => grantsOf(name).map((grant) => [name, grant]));

test.each(granted)("%s fails without its grant %s, and the host is told so", async (name, grant) => {
  const grants = grantsOf(name).filter((other) => other !== grant);
  const without = await show(name, { changes: { grants } });
  const fix = expect.stringContaining(`Add "${grant}" to apps.${name}.grants.`);
  await expect.poll(without.diagnostics, PATIENCE).toContainEqual(expect.objectContaining({ fix }));

  // The clock is a second view with all its grants, which starts later.
  const whole = await show(name);
  await APPS[name].proof(whole.app, whole.page);
  await without.page.bringToFront();
  const proved = APPS[name].proof(without.app, without.page).then(
    () => true,
    () => false,
  );
  expect(await Promise.race([proved, setTimeout(3_000, false)])).toBe(false);
});

test("map gets its CDN under AppRenderer, which passes on no CSP, through cspFromPolicy", async () => {
  const { app, page } = await show("map", { hostPath: "/renderer", changes: { cspFromPolicy: true } });
  await APPS.map.proof(app, page);
});
