import type { DataContext, FunctionImplementation } from "@a2ui/web_core/v0_9";
import { html, render } from "lit";
import { z } from "zod/v3";
import { onPolicyChange, reportActivity } from "../../demo/browser/shell.ts";
import { hostAgent } from "./host.ts";
import "./pong-page.css";

const modal = document.body.appendChild(Object.assign(document.createElement("dialog"), { className: "winner" }));

const showWinnerModal: FunctionImplementation = {
  name: "showWinnerModal",
  returnType: "void",
  // A2UI has its own copy of zod 3, which the compiler takes for another type.
  schema: z.object({ winner: z.enum(["player", "cpu"]) }) as unknown as FunctionImplementation["schema"],
  execute({ winner }, context) {
    render(
      html`<form method="dialog">
        <h2>${winner === "player" ? "You win" : "The computer wins"}</h2>
        <p>This dialog is the host's. The app could only ask for it.</p>
        <button class="primary">Play Again</button>
      </form>`,
      modal,
    );
    modal.onclose = () => playAgain(context);
    modal.showModal();
  },
};

function playAgain(context: DataContext): void {
  context.set("/score", { player_score: 0, cpu_score: 0 });
  context.set("/line", "A new game. First to three wins.");
}

const draw = hostAgent({ app: "pong", functions: [showWinnerModal], onActivity: reportActivity });
// Pong's calls meet only the proxy, so a new policy takes a new view.
onPolicyChange(draw);
await draw();
