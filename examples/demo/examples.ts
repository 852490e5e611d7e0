import { calculator } from "../a2ui/calculator.ts";
import { pong } from "../a2ui/pong.ts";
import { a2uiInApps } from "../a2ui-in-apps/example.ts";
import { clock } from "../clock/example.ts";
import { goose } from "../goose/example.ts";
import type { Example } from "./example.ts";

/** In the order of the navigation. The first is the front page. */
export const examples: Example[] = [clock, pong, calculator, goose, a2uiInApps];
