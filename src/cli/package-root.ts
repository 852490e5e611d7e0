import { createRequire } from "node:module";
import { dirname } from "node:path";

/** The folder that holds package.json, wrangler.toml and dist/, in a checkout and in node_modules alike. */
export const packageRoot: string = dirname(createRequire(import.meta.url).resolve("sallyport/package.json"));
