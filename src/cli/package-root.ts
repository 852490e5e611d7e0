import { createRequire } from "node:module";
import { dirname } from "node:path";

const resolveFromHere = createRequire(import.meta.url);

/** The folder that holds package.json, wrangler.toml and dist/, in a checkout and in node_modules alike. */
export const packageRoot: string = dirname(resolveFromHere.resolve("sallyport/package.json"));

export const packageVersion: string = resolveFromHere("sallyport/package.json").version;
