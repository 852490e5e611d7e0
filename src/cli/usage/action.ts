import type { Command } from "commander";

type Handler = (options: never, ...args: never[]) => Promise<void>;

/**
 * An action that loads its module only when it runs, which keeps every other command's start-up short.
 * The handler gets the options, the global ones included, and then the arguments.
 */
export function lazy<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Handler>>, name: Name) {
  return async function (this: Command): Promise<void> {
    await (await load())[name](this.optsWithGlobals() as never, ...(this.processedArgs as never[]));
  };
}
