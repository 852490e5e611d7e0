import { expect, test, vi } from "vitest";
import { enqueue, flushAudit } from "../../../src/gateway/audit/queue.ts";

test("while storage is down, one tenant's flood is cut off at its share, and counted in the log", async () => {
  const errors = vi.spyOn(console, "error").mockImplementation(() => {});
  const stored = new Map();
  let isDown = true;
  const store = async (batchId, parcels) => {
    if (isDown) throw new Error("down");
    stored.set(batchId, parcels);
  };
  const env = {
    AUDIT: { getByName: (objectId) => ({ append: (batchId, lines) => store(batchId, [{ objectId, lines }]) }) },
    AUDIT_INBOX: { getByName: () => ({ deposit: store }) },
  };
  const background = [];
  const gateway = { env, ctx: { waitUntil: (work) => background.push(work) } };

  for (let n = 0; n < 20_000; n++) enqueue(gateway, "flooding", "x".repeat(1023));
  enqueue(gateway, "quiet", "kept");
  await expect(flushAudit(gateway)).rejects.toThrow("down");
  isDown = false;
  await Promise.all(background);

  const linesOf = (tenant) =>
    [...stored.values()].flat().flatMap(({ objectId, lines }) => (objectId === tenant ? lines.split("\n") : []));
  const dropped = errors.mock.calls.reduce((sum, [line]) => sum + (JSON.parse(line).dropped ?? 0), 0);
  expect(linesOf("quiet")).toEqual(["kept"]);
  expect([linesOf("flooding").length, dropped]).toEqual([4097, 20_000 - 4097]);
});
