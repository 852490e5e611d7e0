import { RpcTarget } from "cloudflare:workers";
import type { UserStorage } from "../../tenants/user-storage.ts";
import { withDeadline } from "../../waiting.ts";
import type { Description } from "../bridge.ts";
import { SseConnections } from "./sse-connections.ts";

/** What `initialize` gave. `session` is absent for an upstream that keeps none. */
export interface Handshake {
  session?: string;
  version: string;
  description: Description;
}

const MIGRATIONS = ["CREATE TABLE sessions (upstream TEXT PRIMARY KEY, handshake TEXT NOT NULL) WITHOUT ROWID"];

/** A cancellation may overtake the call that asks about it, but not by more than this. */
const CANCELLATION_KEPT_MS = 5000;
const LONGEST_WATCH_MS = 25_000;

/** What one user's requests must agree on, across isolates. Part of the user's object. */
export class Sessions extends RpcTarget {
  readonly #storage: UserStorage;
  readonly #opening = new Map<string, Promise<Handshake | undefined>>();
  readonly #cancelledAt = new Map<string, number>();
  readonly #watchers = new Set<{ call: string; wake: (cancelled: boolean) => void }>();
  readonly #sse = new SseConnections();

  constructor(storage: UserStorage) {
    super();
    this.#storage = storage;
  }

  /**
   * The user's shared session at an upstream. If there is none, or only the lost one, a single caller runs `open`
   * while the others wait for it. Undefined if `open` failed, or the time is up.
   */
  async share(
    upstream: string,
    lost: string | undefined,
    timeoutSeconds: number,
    open: () => Promise<Handshake | undefined>,
  ): Promise<Handshake | undefined> {
    const sql = await this.#storage.open("sessions", MIGRATIONS);
    const [row] = sql.exec<{ handshake: string }>("SELECT handshake FROM sessions WHERE upstream = ?", upstream);
    const stored: Handshake | undefined = row && JSON.parse(row.handshake);
    if (stored && stored.session !== lost) return stored;
    // Those who waited in vain try at once, and each learns the cause; only the first success is kept.
    const pending = this.#opening.get(upstream);
    const awaited = pending && (await pending);
    if (awaited) return awaited;

    const opening = withDeadline(open(), timeoutSeconds * 1000 + 1000)
      .catch(() => undefined)
      .then((handshake) => {
        if (this.#opening.get(upstream) === opening) this.#opening.delete(upstream);
        return handshake && this.#keep(sql, upstream, lost, handshake);
      });
    this.#opening.set(upstream, opening);
    return opening;
  }

  #keep(sql: SqlStorage, upstream: string, lost: string | undefined, handshake: Handshake): Handshake {
    sql.exec("DELETE FROM sessions WHERE upstream = ? AND handshake ->> 'session' = ?", upstream, lost ?? "");
    if (!handshake.session) return handshake;
    const { handshake: kept } = sql
      .exec<{ handshake: string }>(
        "INSERT INTO sessions VALUES (?, ?) ON CONFLICT DO UPDATE SET upstream = upstream RETURNING handshake",
        upstream,
        JSON.stringify(handshake),
      )
      .one();
    return JSON.parse(kept);
  }

  /** A legacy client cancels by a second request, which may reach another isolate than the call did. */
  cancel(call: string, at: number): void {
    for (const watcher of this.#watchers) if (watcher.call === call) watcher.wake(true);
    for (const [other, when] of this.#cancelledAt) {
      if (when > at - CANCELLATION_KEPT_MS) break;
      this.#cancelledAt.delete(other);
    }
    this.#cancelledAt.delete(call);
    this.#cancelledAt.set(call, at);
  }

  /** True once the call is cancelled; false after a while, to be asked again. */
  async isCancelled(call: string, startedAt: number): Promise<boolean> {
    if ((this.#cancelledAt.get(call) ?? 0) >= startedAt) return true;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const watcher = { call, wake: resolve };
    this.#watchers.add(watcher);
    const cancelled = await withDeadline(promise, LONGEST_WATCH_MS).catch(() => false);
    this.#watchers.delete(watcher);
    return cancelled;
  }

  fetchOverSse(request: Request): Promise<Response> {
    return this.#sse.fetch(request);
  }

  closeAll(): void {
    this.#sse.closeAll();
  }
}
