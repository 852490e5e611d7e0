// A host of a few lines that answers every request and keeps all that it hears.
const views = [];

window.views = views;
window.mount = ({ url, resource, sendOn = ["ready"], attributes = {} }) => {
  const frame = document.createElement("iframe");
  const view = { frame, heard: [], send: (message) => frame.contentWindow.postMessage(message, "*") };
  const sendResource = (moment) => {
    if (!resource || !sendOn.includes(moment)) return;
    view.send({ jsonrpc: "2.0", method: "ui/notifications/sandbox-resource-ready", params: resource });
  };
  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    view.heard.push(data);
    if (data.method === "ui/notifications/sandbox-proxy-ready") sendResource("ready");
    else if (data.method && data.id !== undefined) view.send({ jsonrpc: "2.0", id: data.id, result: { from: "host" } });
  });
  frame.onload = () => {
    view.loaded = true;
    sendResource("load");
  };
  for (const [name, value] of Object.entries({ ...attributes, src: url })) frame.setAttribute(name, value);
  document.body.append(frame);
  return views.push(view) - 1;
};
