import { html, render } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { Decision, TrailEntry } from "../wire.ts";
import { find } from "./elements.ts";
import { askServer, config } from "./server.ts";
import { messageOf } from "./tool-results.ts";

const SHOWN = 100;
const POLL_MS = 500;

let decisions: Decision[] = [];

export function showDecision(decision: Decision): void {
  decisions = [decision, ...decisions].slice(0, SHOWN);
  render(
    repeat(decisions, (each) => each, row),
    find("#decisions"),
  );
}

function row({ place, allowed, what, detail }: Decision): unknown {
  const verdict = allowed ? "allow" : "deny";
  return html`<li class=${verdict}><b>${verdict}</b> <code>${what}</code> <small>${place} · ${detail}</small></li>`;
}

/** Shows what went wrong with the demo itself, or clears it. */
export function showFault(fault?: unknown): void {
  const line = find("#fault");
  line.hidden = fault === undefined;
  line.textContent = messageOf(fault ?? "");
}

/** Lists the relay's decisions from the tenant's audit trail, for as long as the page is open. */
export async function followTrail(): Promise<never> {
  let seen = new Set<string>();
  let failing = false;
  for (;;) {
    try {
      const newestFirst = await askServer<TrailEntry[]>(`/${config.example}/trail?since=${config.servedAt}`);
      for (const entry of newestFirst.toReversed()) if (!seen.has(entry.id)) showDecision(entry);
      seen = new Set(newestFirst.map(({ id }) => id));
      if (failing) showFault();
      failing = false;
    } catch {
      failing = true;
      showFault("The demo's server does not answer. Is npm start still running?");
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
