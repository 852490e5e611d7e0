// Makes a fresh clone ready: packages, a recent Node, the build and, with --browser, Chromium.
// In package.json, follow it with `env node …`: the shell remembers where it first found `node`, and would
// miss the one that this may have just linked.
import { ensureBuild, ensureChromium, ensureNode, ensurePackages } from "./toolchain.mjs";

ensurePackages();
ensureNode();
if (process.argv.includes("--browser")) ensureChromium();
ensureBuild();
