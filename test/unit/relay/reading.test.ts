import { createParser } from "eventsource-parser";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { asLargeResult, copyLargeResult } from "../../../src/gateway/relay/answer/large.ts";
import { GrowingBytes } from "../../../src/gateway/relay/chunks.ts";
import { Json } from "../../../src/gateway/relay/json.ts";
import { edited } from "../../../src/gateway/relay/json-edit.ts";
import { SseDecoder } from "../../../src/gateway/relay/upstream/sse-decoder.ts";

const seeded = { seed: 20260728, numRuns: 1000 };
const encode = (text) => new TextEncoder().encode(text);
const decode = (bytes) => new TextDecoder().decode(bytes);
const cuts = fc.array(fc.nat(), { maxLength: 30 });

function chunked(bytes, points) {
  const ends = [...points.map((point) => point % (bytes.length + 1)), bytes.length].sort((a, b) => a - b);
  return ends.map((end, index) => bytes.slice(ends[index - 1] ?? 0, end));
}

test("any chunking of a stream gives the events that a reference parser reads from it whole", async () => {
  const value = fc.string({ unit: fc.constantFrom("a", " ", ":", "é", "😀", "data:") });
  const line = fc.oneof(
    fc.constant(""),
    fc
      .tuple(fc.constantFrom("data:", "data: ", "event: ", "id: ", ":", "other:"), value)
      .map((parts) => parts.join("")),
  );
  const stream = fc
    .array(fc.tuple(line, fc.constantFrom("\n", "\r\n", "\r")), { size: "medium" })
    .map((lines) => `${lines.flat().join("")}\n:\n`);
  await fc.assert(
    fc.property(stream, cuts, (text, points) => {
      const expected = [];
      createParser({
        onEvent: ({ event, data }) => expected.push([event || "message", data.replaceAll("\n", "\t")]),
      }).feed(text);
      const decoder = new SseDecoder();
      const parts = [];
      for (const chunk of chunked(encode(text), points)) decoder.push(chunk, parts);
      const events = [];
      let data = [];
      for (const part of parts) {
        if (part instanceof Uint8Array) data.push(...part);
        else if (part !== "comment") {
          events.push([part.end, decode(Uint8Array.from(data))]);
          data = [];
        }
      }
      expect(events).toEqual(expected);
    }),
    seeded,
  );
});

test("any chunking of a large result changes its id and adds its defaults, and nothing else", async () => {
  const layouts = fc.shuffledSubarray(["jsonrpc", "id", "result"], { minLength: 3 });
  const property = fc.asyncProperty(
    layouts,
    fc.jsonValue(),
    fc.nat(9000),
    fc.nat(2),
    cuts,
    async (order, last, size, indent, points) => {
      const members = { jsonrpc: "2.0", id: "sent", result: { pad: "é😀".repeat(400 + size), id: "sent", last } };
      const message = JSON.stringify(Object.fromEntries(order.map((key) => [key, members[key]])), null, indent);
      const bytes = encode(message);
      const head = new GrowingBytes();
      head.append(bytes.subarray(0, 2100));
      const pieces = chunked(bytes.subarray(2100), points);
      const written = new GrowingBytes();
      const edits = { sentId: '"sent"', callerId: '"$&é"', added: { resultType: '"complete"' }, mustBeFinished: false };
      await copyLargeResult(
        asLargeResult(head, '"sent"', []),
        async () => pieces.shift(),
        edits,
        async (piece) => written.append(piece),
      );
      const sent = JSON.parse(message);
      expect(JSON.parse(decode(written.bytes))).toEqual({
        ...sent,
        id: "$&é",
        result: { ...sent.result, resultType: "complete" },
      });
    },
  );
  await fc.assert(property, { ...seeded, numRuns: 300 });
});

test("the scanner accepts exactly what JSON.parse accepts", async () => {
  const damaged = fc
    .tuple(
      fc.json(),
      fc.nat(),
      fc.nat(1),
      fc.constantFrom("", ",", '"', "\\", "0", "-", ".", "e", "}", "]", " ", "\n", "\u00a0", "\0"),
    )
    .map(([text, at, drop, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + drop));
  const outcome = (parse) => {
    try {
      return { value: parse() };
    } catch {
      return "invalid";
    }
  };
  await fc.assert(
    fc.property(damaged, (text) => {
      const scanned = outcome(() => Json.parse(text, 1000, true).root);
      const rebuilt = scanned.value?.isObject ? edited(scanned.value, {}) : scanned.value?.raw;
      expect(rebuilt === undefined ? "invalid" : { value: JSON.parse(rebuilt) }).toEqual(
        outcome(() => JSON.parse(text)),
      );
    }),
    { ...seeded, numRuns: 5000 },
  );
});
