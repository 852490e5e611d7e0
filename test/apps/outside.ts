// Stand-ins on loopback for the services that the official apps reach.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import { extname } from "node:path";

const TYPES = {
  ".js": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
  ".wasm": "application/wasm",
};
const installed = (path: string) => readFile(new URL(`node_modules/${path}`, import.meta.url));

/** Draws a magenta map tile, and records a second of blue video. */
export async function makeMedia(page) {
  const media = await page.evaluate(async () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
    const paint = (fillStyle) => Object.assign(canvas.getContext("2d"), { fillStyle }).fillRect(0, 0, 256, 256);
    paint("#f0f");
    const tile = canvas.toDataURL().split(",")[1];
    paint("#00f");
    const recorder = new MediaRecorder(canvas.captureStream());
    const recorded = new Promise((resolve) => recorder.addEventListener("dataavailable", resolve));
    recorder.start();
    for (let frame = 0; frame < 20; frame++) await new Promise((resolve) => setTimeout(resolve, 50, paint("#00f")));
    recorder.stop();
    return { tile, video: (await (await recorded).data.bytes()).toBase64() };
  });
  return { tile: Buffer.from(media.tile, "base64"), video: Buffer.from(media.video, "base64") };
}

/** A tenth of a second of silence, as WAV. */
function silence(): Buffer {
  const wav = Buffer.alloc(44 + 1600);
  wav.write("RIFF....WAVEfmt ");
  wav.writeUInt32LE(wav.length - 8, 4);
  [16, 0x1_0001, 8000, 16000, 0x10_0002].forEach((field, i) => void wav.writeUInt32LE(field, 16 + 4 * i));
  wav.write("data", 36);
  wav.writeUInt32LE(1600, 40);
  return wav;
}

/** What the browser fetches. The browser must map these names to `port`, and accept a self-signed certificate. */
export async function startCdns(tile: () => Buffer) {
  const answers = {
    "cesium.com": (path) => installed(`cesium/Build/${path.split("/Build/")[1]}`),
    "tile.openstreetmap.org": tile,
    "unpkg.com": (path) => installed(path.slice(1).replace(/@[^/]+/, "")),
    "paulrosen.github.io": silence,
  };
  const selfSigned = "req -x509 -newkey rsa:2048 -nodes -subj /CN=cdn -keyout - -out -".split(" ");
  const pem = execFileSync("openssl", selfSigned, { stdio: ["ignore", "pipe", "ignore"] });
  const served: string[] = [];
  const server = createServer({ key: pem, cert: pem }, async (request, response) => {
    const { hostname, pathname } = new URL(request.url, `https://${request.headers.host}`);
    response.setHeader("access-control-allow-origin", "*");
    try {
      const body = await answers[hostname](pathname);
      served.push(hostname);
      response.writeHead(200, { "content-type": TYPES[extname(pathname)] ?? "application/octet-stream" }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    mapped: Object.fromEntries(Object.keys(answers).map((name) => [name, server.address().port])),
    served,
    close: () => server.close().closeAllConnections(),
  };
}

/** What the apps' servers fetch. They run in this process, and nothing else that they ask for goes out. */
export function serverFetch(video: () => Buffer) {
  return async (url) => {
    const { hostname } = new URL(url);
    if (hostname === "test-videos.co.uk") return new Response(video());
    if (hostname !== "en.wikipedia.org") throw new Error(`No stand-in for ${hostname}`);
    return new Response(["Gate", "Wall", "Moat", "Keep"].map((title) => `<a href="/wiki/${title}">.</a>`).join(""));
  };
}

/** One page with one line, in a standard font that the viewer must fetch. */
export function pdfSaying(text: string): string {
  const content = `BT /F1 24 Tf 20 100 Td (${text}) Tj ET`;
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
    "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 400 200] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
    `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
  ];
  let file = "%PDF-1.4\n";
  let table = "xref\n0 6\n0000000000 65535 f \n";
  for (const [i, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${i + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${file}${table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
}
