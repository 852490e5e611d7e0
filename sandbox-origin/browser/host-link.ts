import { matchesHostOrigin } from "../../src/policy/origins.ts";
import type { Diagnostic } from "../protocol.ts";
import { announce } from "./announce.ts";
import type { Message } from "./app-gate.ts";

const MAX_DIAGNOSTICS = 100;

export type HostLink = ReturnType<typeof hostLink>;

/** The proxy's side of its conversation with the host. */
export function hostLink(hostOrigins: readonly string[]) {
  // Until the host has spoken, nothing is sent that the public page does not say, and `frame-ancestors` vouches for it.
  let hostOrigin = "*";
  const reported = new Set<string>();

  return {
    listen(knownOrigin: string | undefined, onMessage: (message: Message) => void): void {
      hostOrigin = knownOrigin ?? hostOrigin;
      addEventListener("message", ({ source, origin, data }) => {
        if (source !== parent) return;
        if (hostOrigin === "*" && matchesHostOrigin(hostOrigins, origin)) hostOrigin = origin;
        if (origin === hostOrigin && data?.jsonrpc === "2.0") onMessage(data);
      });
    },

    send(message: Message): void {
      parent.postMessage(message, hostOrigin);
    },

    origin: (): string => hostOrigin,

    /** Each distinct diagnostic goes out once, so that a looping app cannot flood the host through them. */
    report(diagnostic: Diagnostic): void {
      if (!diagnostic.fatal) {
        if (reported.has(diagnostic.message) || reported.size >= MAX_DIAGNOSTICS) return;
        reported.add(diagnostic.message);
      }
      announce(diagnostic, hostOrigin);
    },
  };
}
