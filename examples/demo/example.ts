import type { Hono } from "hono";
import type { PolicyInput } from "../../src/policy/schema.ts";
import type { LanguageModel } from "./language-model.ts";
import type { Loopback } from "./loopback.ts";
import type { DemoTenant } from "./tenant.ts";

/** One page of the demo. To add one, write an `Example` and list it in `examples.ts`. */
export interface Example {
  /** The page is served at `/{id}`, and the example's routes below it. */
  id: string;
  /** The name in the navigation. */
  label: string;
  title: string;
  summary: string;
  /** What the stricter policy changes on this page. */
  stricter: string;
  /** The page's script. It is bundled with the CSS it imports, and starts by importing `browser/shell.ts`. */
  page: URL;
  start(context: ExampleContext): Promise<RunningExample>;
}

export interface ExampleContext {
  /** Has no policy until every example has started, so use it from routes only. */
  tenant: DemoTenant;
  /** Servers started here end with the demo. */
  loopback: Loopback;
  model: LanguageModel | undefined;
}

export interface RunningExample {
  /** This example's part of the tenant's one policy. */
  policy(strict: boolean): Pick<PolicyInput, "upstreams" | "apps">;
  routes?: Hono;
  stop?(): void | Promise<void>;
}
