import type { A2uiMessage } from "@a2ui/web_core/v0_9";
import { Hono } from "hono";
import { z } from "zod";

/** A scripted stand-in for an A2UI agent: it draws a surface, and answers that surface's actions with messages. */
export interface Agent<Action> {
  draw(): A2uiMessage[] | Promise<A2uiMessage[]>;
  /** An action's context comes from an app, so it is parsed like any other input. */
  actions: z.ZodType<Action>;
  answer(action: Action): A2uiMessage[] | Promise<A2uiMessage[]>;
}

export function agentRoutes<Action>(agent: Agent<Action>): Hono {
  return new Hono()
    .get("/surface", async (context) => context.json<unknown>(await agent.draw()))
    .post("/action", async (context) => {
      const action = agent.actions.safeParse(await context.req.json());
      if (!action.success) return context.text(z.prettifyError(action.error), 400);
      return context.json<unknown>(await agent.answer(action.data));
    });
}
