// `npm run cli`: the command, built if need be, in this same process so that signals reach it.
import { ensureBuild, ensurePackages } from "./toolchain.mjs";

ensurePackages();
ensureBuild();
// npm moves to the package's folder, but relative paths on the command line mean the caller's.
process.chdir(process.env.INIT_CWD ?? ".");
await import(new URL("../dist/cli.js", import.meta.url).href);
