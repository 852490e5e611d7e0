import { expect, onTestFinished, test, vi } from "vitest";
import { prepareToStop, storedIfStopping } from "../../../src/gateway/audit/running.ts";

test("answers wait for the trail once a stop is prepared, and no longer if none follows", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const gateway = { env: {}, ctx: { waitUntil() {} } };
  expect(storedIfStopping(gateway)).toBeUndefined();
  await prepareToStop(gateway);
  vi.advanceTimersByTime(59_000);
  expect(storedIfStopping(gateway)).toBeInstanceOf(Promise);
  vi.advanceTimersByTime(2000);
  expect(storedIfStopping(gateway)).toBeUndefined();
});
