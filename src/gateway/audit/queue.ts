import type { Gateway } from "../context.ts";
import type { Env } from "../env.ts";
import { logFailure } from "../log.ts";
import { AUDIT_BYTES } from "../memory/budget.ts";
import { withDeadline } from "../waiting.ts";
import type { Parcel } from "./inbox-object.ts";
import { MAX_BATCH_AGE_MS, newBatchId } from "./receipts.ts";
import { auditObject, inboxName, inboxObject } from "./stubs.ts";

const BATCH_DELAY_MS = 750;
/** A burst of this size does not wait for the delay, or it might outgrow what an isolate may hold. */
const BURST_CHARACTERS = 2 ** 20;
/** All rounds fit in the 30 s that `waitUntil` grants. What is left goes with the next event's batch. */
const RETRY_DELAYS_MS = [1_000, 3_000, 9_000];
/** A timer that has not fired by now went down with its request. */
const ABANDONED_AFTER_MS = 5_000;
/** With less than this, a tenant's events are not worth a write of their own, and share one to an inbox. */
const DIRECT_CHARACTERS = 64 * 1024;
/** Events waiting in this isolate, of all tenants and of one. Past that they are in the log only. */
const MAX_CHARACTERS = AUDIT_BYTES / 2;
const MAX_TENANT_CHARACTERS = MAX_CHARACTERS / 2;

interface Batch {
  id: string;
  createdAt: number;
  /** One parcel for the tenant's own object, or several for an inbox. */
  direct: boolean;
  parcels: [Parcel, ...Parcel[]];
  /** When the attempt that is under way began. */
  sentAt: number;
}

/** Lines by tenant object id, not yet in a batch. */
const pending = new Map<string, string[]>();
/** Batches stay here until acknowledged, so that any request can send them again. */
const unacknowledged = new Set<Batch>();
const held = { total: 0, byTenant: new Map<string, number>() };
let pendingCharacters = 0;
let dropped = 0;
let timerSetAt = 0;

export function enqueue(gateway: Gateway, objectId: string, line: string): void {
  if (held.total > MAX_CHARACTERS || (held.byTenant.get(objectId) ?? 0) > MAX_TENANT_CHARACTERS) {
    dropped++;
  } else {
    hold(objectId, line.length + 1);
    pendingCharacters += line.length;
    const lines = pending.get(objectId);
    if (lines) lines.push(line);
    else pending.set(objectId, [line]);
  }
  if (pendingCharacters > BURST_CHARACTERS) gateway.ctx.waitUntil(sendPending(gateway.env));
  const now = Date.now();
  if (now - timerSetAt < ABANDONED_AFTER_MS) return;
  timerSetAt = now;
  gateway.ctx.waitUntil(sendSoon(gateway.env));
}

/** Resolves once everything that this isolate has queued is stored. */
export async function flushAudit({ env }: Pick<Gateway, "env">): Promise<void> {
  packPending();
  const sends = [...unacknowledged].map((batch) => send(env, batch));
  // The process may end on this answer, so one failure must not cut the others short.
  await Promise.allSettled(sends);
  await Promise.all(sends);
}

/** Stores what this isolate holds of one tenant, so that a query or a change that follows comes after it. */
export async function flushTenant(env: Env, objectId: string): Promise<void> {
  if (!held.byTenant.has(objectId)) return;
  const earlier = [...unacknowledged].filter(({ parcels }) => parcels.some((parcel) => parcel.objectId === objectId));
  const lines = pending.get(objectId);
  pending.delete(objectId);
  if (lines) earlier.push(addBatch(true, { objectId, lines: lines.join("\n") }));
  for (const batch of earlier) await send(env, batch);
}

/** Stores one line now. It is not queued: if this fails, the change that it records does not happen either. */
export async function commit(env: Env, objectId: string, line: string): Promise<void> {
  await flushTenant(env, objectId).catch(() => undefined);
  await withDeadline(auditObject(env, { objectId }).append(newBatchId(), line));
}

async function sendSoon(env: Env): Promise<void> {
  await scheduler.wait(BATCH_DELAY_MS);
  timerSetAt = 0;
  await sendPending(env);
}

async function sendPending(env: Env): Promise<void> {
  packPending();
  for (const delay of RETRY_DELAYS_MS) {
    if (await sendIdle(env)) return;
    await scheduler.wait(delay);
  }
  await sendIdle(env);
}

/** Sends the batches that no other request is sending, and says whether all of them arrived. */
async function sendIdle(env: Env): Promise<boolean> {
  const now = Date.now();
  const idle = [...unacknowledged].filter(({ sentAt }) => now - sentAt > ABANDONED_AFTER_MS);
  const results = await Promise.allSettled(idle.map((batch) => send(env, batch)));
  return results.every(({ status }) => status === "fulfilled");
}

async function send(env: Env, batch: Batch): Promise<void> {
  const { id, parcels } = batch;
  const [first] = parcels;
  batch.sentAt = Date.now();
  if (batch.sentAt - batch.createdAt > MAX_BATCH_AGE_MS) {
    for (const { lines } of parcels) dropped += lines.split("\n").length;
    return release(batch);
  }
  try {
    await withDeadline(
      batch.direct
        ? auditObject(env, first).append(id, first.lines)
        : inboxObject(env, first.objectId).deposit(id, parcels),
    );
    release(batch);
  } catch (error) {
    batch.sentAt = 0;
    logFailure("audit_batch_failed", error, { batch: id });
    throw error;
  }
}

function packPending(): void {
  const shared = new Map<string, Batch>();
  for (const [objectId, lines] of pending) {
    const parcel = { objectId, lines: lines.join("\n") };
    const batch = shared.get(inboxName(objectId));
    if (parcel.lines.length >= DIRECT_CHARACTERS) addBatch(true, parcel);
    else if (batch) batch.parcels.push(parcel);
    else shared.set(inboxName(objectId), addBatch(false, parcel));
  }
  pending.clear();
  pendingCharacters = 0;
  if (dropped > 0) logFailure("audit_events_dropped", "These events are in the log, but not in the trail", { dropped });
  dropped = 0;
}

function addBatch(direct: boolean, parcel: Parcel): Batch {
  const batch: Batch = { id: newBatchId(), createdAt: Date.now(), direct, parcels: [parcel], sentAt: 0 };
  unacknowledged.add(batch);
  return batch;
}

function release(batch: Batch): void {
  if (!unacknowledged.delete(batch)) return;
  for (const { objectId, lines } of batch.parcels) hold(objectId, -(lines.length + 1));
}

function hold(objectId: string, characters: number): void {
  const own = (held.byTenant.get(objectId) ?? 0) + characters;
  held.total += characters;
  if (own > 0) held.byTenant.set(objectId, own);
  else held.byTenant.delete(objectId);
}
