import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MiB, SHARED_BYTES } from "../../../src/gateway/memory/budget.ts";
import { Cache, lendToMessages } from "../../../src/gateway/memory/caches.ts";
import { Pool } from "../../../src/gateway/memory/pool.ts";
import { NoRoom, Room } from "../../../src/gateway/memory/room.ts";

const [BUDGET, LARGEST, SHARE] = [46 * MiB, 32 * MiB, 35 * MiB];
const placeOf = (tenant) => ({ tenant, beyondShare: 0, bytes: 0, isGrowing: false, renewedAt: Date.now() });
const sum = (places) => places.reduce((total, { bytes }) => total + bytes, 0);

test("in any order of events every message gets its turn, within the budget and each tenant's share", async () => {
  const message = fc.record({ tenant: fc.constantFrom("a", "b", "c"), doublings: fc.nat(6), isStated: fc.boolean() });
  const property = fc.property(
    fc.array(message, { size: "medium" }),
    fc.array(fc.nat(), { minLength: 50 }),
    (messages, dice) => {
      const pool = new Pool(BUDGET, LARGEST);
      const places = messages.map(({ tenant }) => placeOf(tenant));
      const ready = messages.map(({ doublings, isStated }, index) => {
        const sizes = Array.from({ length: doublings + 1 }, (_, step) => (MiB / 2) * 2 ** step);
        const growth = isStated ? [] : sizes.map((bytes) => ({ bytes, isGrowing: true }));
        return { place: places[index], steps: [...growth, { bytes: sizes.at(-1), isGrowing: false }] };
      });
      let finished = 0;
      for (let turn = 0; ready.length > 0; turn++) {
        const [next] = ready.splice(dice[turn % dice.length] % ready.length, 1);
        const wanted = next.steps.shift();
        if (!wanted) {
          pool.leave(next.place);
          finished++;
        } else if (pool.resize(next.place, wanted)) ready.push(next);
        else pool.enqueue(next.place, wanted, () => ready.push(next));
        const own = places.filter(({ tenant }) => tenant === next.place.tenant);
        if (sum(places) > BUDGET || sum(own) > SHARE) return false;
      }
      return finished === messages.length;
    },
  );
  await fc.assert(property, { seed: 20260728, numRuns: 500 });
});

test("a tenant that holds all it may leaves room for another, and those who wait go in oldest first", async () => {
  const [holder, first, second] = [0, 1, 2].map(() => new Room("answer", "busy"));
  const other = new Room("answer", "quiet");
  const admitted = [];
  await holder.take(16 * MiB);
  const waits = [first, second].map((room, index) => room.take(16 * MiB).then(() => admitted.push(index)));
  expect(other.tryTake(5 * MiB)).toBe(true);
  holder.leave();
  await waits[0];
  expect(admitted).toEqual([0]);
  second.leave();
  await expect(waits[1]).rejects.toThrow(NoRoom);
  for (const room of [first, other]) room.leave();
});

test("a message gives up when nothing moves, and a place that nobody renews lapses", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"] });
  const [holder, waiter] = [new Room("request", "a"), new Room("request", "b")];
  await holder.take(8 * MiB);
  const outcome = waiter.take(8 * MiB).catch((error) => error);
  vi.advanceTimersByTime(30_000);
  expect(await outcome).toBeInstanceOf(NoRoom);

  // As when the runtime cancels the holder's request. Clearing the timers also resets the clock.
  const now = Date.now();
  vi.clearAllTimers();
  vi.setSystemTime(now);
  const second = waiter.take(8 * MiB).then(() => "admitted");
  vi.advanceTimersByTime(25_000);
  expect(await second).toBe("admitted");
  waiter.leave();
  vi.useRealTimers();
});

test("the fullest cache gives way to messages, oldest entry first, and may fill again afterwards", () => {
  const options = { sizeCalculation: () => MiB };
  const [large, small] = [new Cache("tenants", options), new Cache("toolListings", options)];
  const fill = (cache, count) => Array.from({ length: count }, (_, index) => cache.set(String(index), {}));
  fill(large, 10);
  fill(small, 3);
  lendToMessages(SHARED_BYTES - 8 * MiB);
  expect([[...large.rkeys()].join(""), small.size]).toEqual(["56789", 3]);
  fill(large, 10);
  expect(large.size + small.size).toBe(8);
  lendToMessages(8 * MiB - SHARED_BYTES);
  fill(large, 10);
  expect(large.size).toBe(10);
});
