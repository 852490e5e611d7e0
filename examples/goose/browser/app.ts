import type { CallToolResult } from "@modelcontextprotocol/client";
import { html, render } from "lit";
import { live } from "lit/directives/live.js";
import { connect, createApp } from "../../demo/browser/app.ts";
import { messageOf, succeeded } from "../../demo/browser/tool-results.ts";
import type { PackingList } from "../wire.ts";
import "./app.css";

const app = createApp("Packing list");
let destination = "your trip";
let items: PackingList["items"] = [];

function draw(fault = ""): void {
  const done = items.filter(({ packed }) => packed).length;
  const rows = items.map(
    ({ name, packed }) => html`<label>
      <input type="checkbox" .checked=${live(packed)} @change=${() => call("set_packed", { item: name, packed: !packed })}><span>${name}</span>
    </label>`,
  );
  render(
    html`<header><h1>Packing for ${destination}</h1><output>${done} of ${items.length}</output></header>
      <progress aria-label="Packed" max=${items.length} .value=${done}></progress>
      <div class="items">${rows}</div>
      <p role="alert" ?hidden=${!fault}>${fault}</p>`,
    document.body,
  );
}

function show(result: CallToolResult): void {
  ({ items } = succeeded(result).structuredContent as PackingList);
  draw();
}

async function call(name: string, args: Record<string, unknown> = {}): Promise<void> {
  try {
    show(await app.callServerTool({ name, arguments: args }));
  } catch (error) {
    draw(messageOf(error));
  }
}

app.addEventListener("toolinput", (input) => {
  destination = String(input.arguments?.destination ?? destination);
});
app.addEventListener("toolresult", (result) => {
  show(result);
  // A view may be opened long after its call.
  void call("read_list");
});
await connect(app);
