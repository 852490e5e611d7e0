// npm run bench:sandbox [-- pages | start]: what the sandbox's pages cost to serve, and how long an app takes to start.
import { startRig } from "./relay/rig.ts";
import { appStart } from "./sandbox/app-start.ts";
import { pageCost } from "./sandbox/page-cost.ts";

const only = process.argv[2];
const rig = await startRig();
try {
  if (only !== "start") await pageCost(rig);
  if (only !== "pages") await appStart(rig.gateway);
} finally {
  await rig.stop();
}
