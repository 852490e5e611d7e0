// The rules and physics of Pong, in the court's own pixels and in seconds.

export const COURT = { width: 728, height: 502 };
export const PADDLE = { width: 12, height: 88, inset: 24 };
export const BALL_RADIUS = 8;
export const WINNING_SCORE = 3;

const SERVE_SPEED = 340;
const TOP_SPEED = 900;
const SPEED_UP = 1.07;
const WIDEST_SERVE = 0.3;
const WIDEST_RETURN = 0.95;
const CPU_SPEED = 210;

export type Side = "player" | "cpu";

export class Court {
  ball = { x: COURT.width / 2, y: COURT.height / 2, dx: 0, dy: 0 };
  /** The height of each paddle's centre. */
  paddles: Record<Side, number> = { player: COURT.height / 2, cpu: COURT.height / 2 };

  /** Puts the ball in the middle, heading for the player. */
  serve(): void {
    this.ball = { x: COURT.width / 2, y: COURT.height / 2, dx: 0, dy: 0 };
    this.#hit(-1, SERVE_SPEED, (Math.random() * 2 - 1) * WIDEST_SERVE);
  }

  movePaddle(side: Side, y: number): void {
    this.paddles[side] = clamp(y, PADDLE.height / 2, COURT.height - PADDLE.height / 2);
  }

  /** Moves time on, and returns who scored, if anyone did. */
  advance(seconds: number): Side | undefined {
    const { ball, paddles } = this;
    const target = ball.dx > 0 ? ball.y : COURT.height / 2;
    this.movePaddle("cpu", paddles.cpu + clamp(target - paddles.cpu, -CPU_SPEED * seconds, CPU_SPEED * seconds));

    const gapBefore = this.#gapToPaddle();
    ball.x += ball.dx * seconds;
    ball.y = clamp(ball.y + ball.dy * seconds, BALL_RADIUS, COURT.height - BALL_RADIUS);
    if (ball.y === BALL_RADIUS) ball.dy = Math.abs(ball.dy);
    if (ball.y === COURT.height - BALL_RADIUS) ball.dy = -Math.abs(ball.dy);

    // The test is for crossing the paddle's face, so that a fast ball cannot jump it between two frames.
    if (gapBefore > 0 && this.#gapToPaddle() <= 0) this.#returnIfReached();
    if (ball.x < -BALL_RADIUS) return "cpu";
    return ball.x > COURT.width + BALL_RADIUS ? "player" : undefined;
  }

  #gapToPaddle(): number {
    const { x, dx } = this.ball;
    return (dx < 0 ? x : COURT.width - x) - PADDLE.inset - PADDLE.width - BALL_RADIUS;
  }

  /** The further from the paddle's centre, the wider the return. */
  #returnIfReached(): void {
    const { y, dx, dy } = this.ball;
    const offCentre = (y - this.paddles[dx < 0 ? "player" : "cpu"]) / (PADDLE.height / 2 + BALL_RADIUS);
    if (Math.abs(offCentre) > 1) return;
    this.#hit(-Math.sign(dx), Math.min(Math.hypot(dx, dy) * SPEED_UP, TOP_SPEED), offCentre * WIDEST_RETURN);
  }

  #hit(direction: number, speed: number, angle: number): void {
    this.ball.dx = direction * speed * Math.cos(angle);
    this.ball.dy = speed * Math.sin(angle);
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
