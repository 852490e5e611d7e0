import type { Diagnostic } from "../protocol.ts";
import { announce } from "./announce.ts";
import { pageConfig } from "./page-config.ts";

const { diagnostic, tellParent } = pageConfig<{ diagnostic: Diagnostic; tellParent: boolean }>();
// Without a policy there is no list of hosts, and anyone can fetch this text.
announce(diagnostic, tellParent ? "*" : undefined);
