// An app on the official SDK. It shows what became of three requests, and whether its library came from the CDN.
import { App } from "@modelcontextprotocol/ext-apps";
import * as z from "zod";

const app = new App({ name: "sdk-app", version: "1.0.0" }, {}, { autoResize: false });
const outcome = (answer) => answer.catch(({ code, data }) => ({ code, reason: data?.reason }));

await app.connect();
const report = {
  library: window.library,
  call: await outcome(app.callServerTool({ name: "get-time", arguments: {} })),
  link: await outcome(app.openLink({ url: "https://example.com/" })),
  madeUp: await outcome(app.request({ method: "ui/made_up", params: {} }, z.object({}))),
};
document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(report) }));
