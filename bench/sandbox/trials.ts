// Runs in the browser: asks for one trial after another, and reports how long each took to reach `initialized`.
const SETTLE_MS = 700;
/** Chromium keeps a removed frame's process for 2 s, and the next trial's proxy would start in it. */
const COOL_MS = 2_500;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function time({ url, html, preloaded }) {
  const frame = Object.assign(document.createElement("iframe"), { src: url, width: 600, height: 400 });
  frame.sandbox = "allow-scripts allow-same-origin allow-forms";
  const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const hear = (method) =>
    new Promise((resolve) => {
      window.onmessage = ({ data }) => data.method === method && resolve(data);
    });

  await pause(preloaded ? SETTLE_MS : COOL_MS);
  let started = performance.now();
  document.body.append(frame);
  await hear("ui/notifications/sandbox-proxy-ready");
  if (preloaded) {
    await pause(SETTLE_MS);
    started = performance.now();
  }
  send({ method: "ui/notifications/sandbox-resource-ready", params: { html } });
  const { id, params } = await hear("ui/initialize");
  const hostInfo = { name: "bench", version: "1" };
  send({ id, result: { protocolVersion: params.protocolVersion, hostInfo, hostCapabilities: {}, hostContext: {} } });
  await hear("ui/notifications/initialized");
  const elapsed = performance.now() - started;
  frame.remove();
  return elapsed;
}

for (let elapsed = ""; ; ) elapsed = await time(await (await fetch(`/next?${elapsed}`)).json());
