import { html, render } from "lit";
import { z } from "zod";
import { connect, createApp } from "../../demo/browser/app.ts";
import { messageOf } from "../../demo/browser/tool-results.ts";
import { bindData } from "./bound-data.ts";
import { BALL_RADIUS, COURT, Court, PADDLE, type Side, WINNING_SCORE } from "./pong-game.ts";
import "./pong-app.css";

const SERVE_PAUSE_SECONDS = 0.7;
const LONGEST_STEP_SECONDS = 0.05;
const KEY_SPEED = 480;
const KEY_DIRECTIONS: Record<string, number> = { ArrowUp: -1, KeyW: -1, ArrowDown: 1, KeyS: 1 };

const app = createApp("Pong", { autoResize: false });
const court = new Court();
let phase: "waiting" | "playing" | "over" = "waiting";
let pause = 0;
let heldKey = "";
let notice = "";

const score = bindData(app, {
  key: "state",
  fields: { player_score: 0, cpu_score: 0 },
  onChange() {
    // Play Again is the host's button: all that the app sees of it is the score going back.
    if (phase !== "over" || hasWinner()) return;
    serve();
    // The host's dialog took the keyboard.
    focus();
  },
});

function hasWinner(): boolean {
  return Math.max(score.fields.player_score, score.fields.cpu_score) >= WINNING_SCORE;
}

function serve(): void {
  phase = "playing";
  pause = SERVE_PAUSE_SECONDS;
  court.serve();
}

function scorePoint(scorer: Side): void {
  const field = `${scorer}_score` as const;
  score.set(field, score.fields[field] + 1);
  notice = "";
  app.callServerTool({ name: "commentate_pong", arguments: { scorer, ...score.fields } }).catch(showRefusal);
  if (hasWinner()) announce(scorer);
  else serve();
}

function announce(winner: Side): void {
  phase = "over";
  const params = { call: "showWinnerModal", args: { winner } };
  app.request({ method: "ui/requests/function-call", params }, z.object({ status: z.string() })).catch(showRefusal);
}

function showRefusal(error: unknown): void {
  notice = messageOf(error);
}

function advance(seconds: number): void {
  court.movePaddle("player", court.paddles.player + (KEY_DIRECTIONS[heldKey] ?? 0) * KEY_SPEED * seconds);
  pause -= seconds;
  const scorer = phase === "playing" && pause <= 0 ? court.advance(seconds) : undefined;
  if (scorer) scorePoint(scorer);
}

function draw(): void {
  const paddle = (side: Side, x: number): string => `translate(${x} ${court.paddles[side] - PADDLE.height / 2})`;
  render(
    html`<svg viewBox="0 0 ${COURT.width} ${COURT.height}" role="img" aria-label="Pong court">
        <path d="M${COURT.width / 2} 14V${COURT.height}" />
        <rect id="player" rx="6" width=${PADDLE.width} height=${PADDLE.height} transform=${paddle("player", PADDLE.inset)} />
        <rect id="cpu" rx="6" width=${PADDLE.width} height=${PADDLE.height}
          transform=${paddle("cpu", COURT.width - PADDLE.inset - PADDLE.width)} />
        <circle id="ball" r=${BALL_RADIUS} cx=${court.ball.x} cy=${court.ball.y} />
      </svg>
      <div class="start" ?hidden=${phase !== "waiting"}>
        <button class="primary" @click=${serve}>Play</button>
        <p>Move with the pointer or the arrow keys</p>
      </div>
      <p class="notice" role="status">${notice}</p>`,
    document.body,
  );
}

function play(last: number): void {
  requestAnimationFrame((now) => {
    advance(Math.min((now - last) / 1000, LONGEST_STEP_SECONDS));
    draw();
    play(now);
  });
}

/** Asks for the whole court, and for less height where the host has less width to give. */
function askForRoom(): void {
  const scale = Math.min(1, innerWidth / COURT.width);
  void app.sendSizeChanged({ width: COURT.width, height: Math.round(COURT.height * scale) });
}

addEventListener("pointermove", ({ clientY }) => court.movePaddle("player", (clientY / innerHeight) * COURT.height));
addEventListener("keydown", (event) => {
  if (!(event.code in KEY_DIRECTIONS)) return;
  event.preventDefault();
  heldKey = event.code;
});
addEventListener("keyup", ({ code }) => {
  if (code === heldKey) heldKey = "";
});

await connect(app);
addEventListener("resize", askForRoom);
askForRoom();
draw();
requestAnimationFrame(play);
