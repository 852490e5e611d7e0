// What the demo's server and its pages say to each other.

/** Written into every page. It holds no credential. */
export interface PageConfig {
  gatewayUrl: string;
  tenant: string;
  example: string;
  /** Decisions made before the page was served are not its own. */
  servedAt: string;
}

export interface PolicyState {
  strict: boolean;
  version: number;
}

/** One allow or deny, as the page lists it. */
export interface Decision {
  place: "relay" | "proxy";
  allowed: boolean;
  what: string;
  detail: string;
}

export interface TrailEntry extends Decision {
  id: string;
}
