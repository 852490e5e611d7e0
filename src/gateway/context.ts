import type { Config } from "./config.ts";
import type { Env } from "./env.ts";

/** What every handler gets besides its request. Made once per request. */
export interface Gateway {
  env: Env;
  config: Config;
  ctx: ExecutionContext;
}
