import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { LanguageModel } from "../demo/language-model.ts";
import { WINNING_SCORE } from "./browser/pong-game.ts";

const Score = z.int().min(0).max(WINNING_SCORE);
export const Point = z.object({ scorer: z.enum(["player", "cpu"]), player_score: Score, cpu_score: Score });
type Point = z.infer<typeof Point>;

const INSTRUCTIONS = `You commentate a game of Pong between "you" (the player) and the computer (cpu), first to \
${WINNING_SCORE}. Given the last point as JSON, answer with one lively line of at most twelve words.`;

/** An MCP server with one tool, `commentate_pong`. */
export function commentator(model: LanguageModel | undefined): McpServer {
  const server = new McpServer({ name: "Pong commentator", version: "1.0.0" });
  server.registerTool(
    "commentate_pong",
    { description: "One line of commentary on a point of Pong.", inputSchema: Point },
    async (point) => {
      const line = model ? await model.complete(INSTRUCTIONS, JSON.stringify(point)) : lineByRules(point);
      return { content: [{ type: "text", text: line }] };
    },
  );
  return server;
}

function lineByRules({ scorer, player_score, cpu_score }: Point): string {
  const who = scorer === "player" ? "you" : "the computer";
  const [own, other] = scorer === "player" ? [player_score, cpu_score] : [cpu_score, player_score];
  if (own === WINNING_SCORE) return other === 0 ? `A clean sweep for ${who}!` : `Game to ${who}, ${own}–${other}!`;
  if (own === other) return `All square at ${own}–${other}.`;
  if (own < other) return `One back for ${who}. Game on.`;
  return own === WINNING_SCORE - 1 ? `Match point for ${who}.` : `First point to ${who}.`;
}
