// Installs what a checkout lacks, and nothing else. Plain JavaScript without dependencies, since it runs on
// Node 20 before anything is installed. It writes only to standard error.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));
const modules = join(root, "node_modules");

/** The environment of an npm script, in which a Node linked by `ensureNode` comes first. */
export const scriptEnv = {
  ...process.env,
  PATH: [join(modules, ".bin"), process.env.PATH].join(delimiter),
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_SEND_METRICS: "false",
};

/** Installs the locked packages unless each direct dependency is there at its locked version. */
export function ensurePackages() {
  const { packages } = readJson(join(root, "package-lock.json"));
  const stale = Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies }).find((name) => {
    const manifest = join(modules, name, "package.json");
    return !existsSync(manifest) || readJson(manifest).version !== packages[`node_modules/${name}`].version;
  });
  if (!stale) return;
  if (modulesAreShared()) return console.error(`node_modules is a link, so it is left alone, but it lacks ${stale}.`);
  console.error("Installing packages…");
  if (!run("npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")) {
    giveUp("Install the packages with `npm ci`, then try again.");
  }
}

/** wrangler, vitest and the TypeScript examples need Node 22.19. Links conda-forge's for npm scripts if ours is older. */
export function ensureNode() {
  if (nodeIsFit("node")) return;
  const prefix = join(root, ".toolchain", "node");
  const binary = join(prefix, "bin", "node");
  const conda = ["micromamba", "mamba", "conda"].find(isOnPath);
  if (conda && !nodeIsFit(binary) && !modulesAreShared()) {
    console.error("Installing Node 24 into .toolchain/…");
    rmSync(prefix, { recursive: true, force: true });
    run(
      conda,
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      "nodejs=24",
    );
  }
  if (!nodeIsFit(binary) || modulesAreShared()) giveUp("Install Node.js 22.19 or later, then try again.");
  const link = join(modules, ".bin", "node");
  rmSync(link, { force: true });
  symlinkSync("../../.toolchain/node/bin/node", link);
}

/** The browser that tests drive: $CHROMIUM_PATH, or the first Chromium or Chrome installed. */
export function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
  return [
    process.env.CHROMIUM_PATH,
    ...names.flatMap(pathCandidates),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
  ].find((path) => path && existsSync(path));
}

export function ensureChromium() {
  if (findChromium()) return;
  if (isOnPath("apt-get")) {
    console.error("Installing Chromium…");
    const [command, ...args] = process.getuid?.() === 0 ? ["env"] : ["sudo", "--non-interactive", "env"];
    const apt = [...args, "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o=Dpkg::Use-Pty=0"];
    run(String(command), ...apt, "update");
    run(String(command), ...apt, "install", "--yes", "--no-install-recommends", "chromium", "fonts-liberation");
  }
  if (!findChromium()) giveUp("Install Chromium (on Debian: apt-get install chromium), or set CHROMIUM_PATH.");
}

/** Builds dist/ if a source is newer than it. */
export function ensureBuild() {
  const sources = ["src", "sandbox-origin"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, String(file))),
  );
  const settings = readdirSync(root).filter((name) => /^(package|tsconfig).*\.json$/.test(name));
  const changed = Math.max(
    ...[...sources, ...settings, "scripts/build.mjs", "scripts/console-assets.mjs"].map(modifiedAt),
  );
  if (["dist/worker.js", "dist/cli.js", "dist/lib"].every((output) => modifiedAt(output) >= changed)) return;
  if (!run(process.execPath, "scripts/build.mjs")) giveUp("The build failed.");
}

/** @param {string} path */
function readJson(path) {
  return JSON.parse(readFileSync(path, "utf8"));
}

/** @param {string} path */
function modifiedAt(path) {
  return statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** A linked node_modules belongs to another checkout as well. */
function modulesAreShared() {
  return lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

/** @param {string} command */
function nodeIsFit(command) {
  const { stdout } = spawnSync(command, ["--version"], { env: scriptEnv, encoding: "utf8" });
  const [major = 0, minor = 0] = stdout?.match(/\d+/g)?.map(Number) ?? [];
  return major >= 24 || (major === 22 && minor >= 19);
}

/** @param {string} name */
function pathCandidates(name) {
  return (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
}

/** @param {string} name */
function isOnPath(name) {
  return pathCandidates(name).some(existsSync);
}

/** @param {string} command @param {string[]} args */
function run(command, ...args) {
  return spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] }).status === 0;
}

/** @param {string} advice @returns {never} */
function giveUp(advice) {
  console.error(advice);
  process.exit(1);
}
