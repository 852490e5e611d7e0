import { hostAgent } from "./host.ts";

const draw = hostAgent();
await draw();
