// An app without an SDK, which records every message exactly as it arrives.
const answers = new Map();
let lastId = -1;
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

window.received = [];
window.notify = (method, params = {}) => post({ method, params });
window.request = (method, params = {}) =>
  new Promise((resolve) => {
    answers.set(++lastId, resolve);
    post({ id: lastId, method, params });
  });
window.lastId = () => lastId;

addEventListener("message", async ({ data }) => {
  if (!data.method) return answers.get(data.id)?.(data.error ? { error: data.error } : data.result);
  window.received.push([data.method.replace("ui/notifications/", ""), data.params]);
  if (data.method !== "ui/resource-teardown" || window.stuck) return;
  await window.request("ui/set-view-state", { state: { savedAtTeardown: true } });
  post({ id: data.id, result: {} });
});

window.handshake = await window.request("ui/initialize", {
  appInfo: { name: "raw-app", version: "1" },
  appCapabilities: window.capabilities ?? {},
  protocolVersion: "2026-01-26",
});
if (!window.holdsBack) window.notify("ui/notifications/initialized");
