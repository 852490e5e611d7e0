import { createParser } from "eventsource-parser";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { eventData } from "../../../src/host/event-stream.ts";

const line = fc.constantFrom("", "", "data: {}", "data:é世", "data:  x", "data:", ": ping", "event: message", "id: 7");
const stream = fc.array(fc.tuple(line, fc.constantFrom("\n", "\r\n", "\r")), { maxLength: 30 });

test("reads what eventsource-parser reads, however the bytes are cut", async () => {
  await fc.assert(
    fc.asyncProperty(stream, fc.integer({ min: 1, max: 20 }), async (lines, size) => {
      const text = `${lines.flat().join("")}: end\n`;
      const expected = [];
      createParser({ onEvent: ({ data }) => expected.push(data) }).feed(text);

      const bytes = new TextEncoder().encode(text);
      const body = new ReadableStream({
        start(controller) {
          for (let at = 0; at < bytes.length; at += size) controller.enqueue(bytes.slice(at, at + size));
          controller.close();
        },
      });
      expect(await Array.fromAsync(eventData(body))).toEqual(expected);
    }),
    { seed: 1, numRuns: 300 },
  );
});
