// npm run bench [-- section…]: the relay through `serve`, beside a bare forwarding Worker and a peer gateway.
import { cpus } from "node:os";
import { auth } from "./relay/auth.ts";
import { duties, headline, largeMessages, otherRequests, pairs, rules } from "./relay/calls.ts";
import { profile } from "./relay/profile.ts";
import { startRig } from "./relay/rig.ts";
import { slowReader, startUp, tenants } from "./relay/scale.ts";

const USUAL = { headline, duties, pairs, otherRequests, rules, auth, largeMessages, slowReader, startUp, tenants };
const SECTIONS = { ...USUAL, profile };

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(USUAL);
if (!chosen.every((name) => Object.hasOwn(SECTIONS, name))) {
  console.error(`The sections are ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(2);
}
console.log(`${cpus().length} cores, ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of chosen) {
  const rig = await startRig();
  try {
    await SECTIONS[name](rig);
  } finally {
    await rig.stop();
  }
}
