import { html, render } from "lit";
import { z } from "zod";
import { connect, createApp } from "../../demo/browser/app.ts";
import { messageOf, succeeded } from "../../demo/browser/tool-results.ts";
import { bindData } from "./bound-data.ts";
import "./calculator-app.css";

const KEYS = ["sin 7 8 9 ÷", "cos 4 5 6 ×", "√ 1 2 3 −", "π 0 . C +", "( ) ⌫ ="].flatMap((row) => row.split(" "));
const FUNCTIONS = ["sin", "cos", "√"];
const Answer = z.object({ value: z.string() });

const app = createApp("Calculator");
const data = bindData(app, { fields: { expression: "0", mode: "" }, onChange: draw });
let outcome = { text: "", failed: false };

function edited(expression: string, key: string): string {
  if (key === "C") return "0";
  if (key === "⌫") return expression.replace(/(?:sin\(|cos\(|√\(|.)$/, "") || "0";
  const kept = expression === "0" && !".+×÷".includes(key) ? "" : expression;
  return kept + (FUNCTIONS.includes(key) ? `${key}(` : key);
}

async function press(key: string): Promise<void> {
  outcome = { text: "", failed: false };
  if (key !== "=") return data.set("expression", edited(data.fields.expression, key));
  try {
    const result = succeeded(await app.callServerTool({ name: "evaluate", arguments: { ...data.fields } }));
    outcome = { text: `= ${Answer.parse(result.structuredContent).value}`, failed: false };
  } catch (error) {
    outcome = { text: messageOf(error), failed: true };
  }
  draw();
}

function draw(): void {
  render(
    html`<div class="display">
        <span id="mode">${data.fields.mode}</span>
        <span id="expression">${data.fields.expression}</span>
        <output class=${outcome.failed ? "failed" : ""}>${outcome.text}</output>
      </div>
      <div class="keys">
        ${KEYS.map((key) => html`<button class=${keyClass(key)} @click=${() => press(key)}>${key}</button>`)}
      </div>`,
    document.body,
  );
}

function keyClass(key: string): string {
  if (key === "=") return "primary";
  return /[\d.]/.test(key) ? "digit" : "sign";
}

draw();
await connect(app);
