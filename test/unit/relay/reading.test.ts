import { createParser } from "eventsource-parser";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { asLargeResult, copyLargeResult } from "../../../src/gateway/relay/answer/large.ts";
import { copyText, GrowingBytes } from "../../../src/gateway/relay/chunks.ts";
import { Json } from "../../../src/gateway/relay/json.ts";
import { edited, filteredPieces } from "../../../src/gateway/relay/json-edit.ts";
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

test("a repeated key is found in an object of any size, however it is spelled, and never across objects", async () => {
  const long = "k".repeat(70);
  const key = fc.oneof(
    fc.constantFrom('"a"', String.raw`"\u0061"`, '"é"', String.raw`"\u00e9"`, '""', `"${long}"`, `"${long}2"`),
    { arbitrary: fc.nat(400).map((number) => `"k${number}"`), weight: 12 },
  );
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      { arbitrary: fc.constant({ text: "1", repeats: false }), weight: 9 },
      tie("object"),
    ),
    object: fc.array(fc.tuple(key, tie("value")), { maxLength: 20, size: "max" }).map((members) => ({
      text: `{${members.map(([name, { text }]) => `${name}:${text}`).join(",")}}`,
      repeats:
        new Set(members.map(([name]) => JSON.parse(name))).size < members.length ||
        members.some(([, { repeats }]) => repeats),
    })),
  }));
  await fc.assert(
    fc.property(object, ({ text, repeats }) => (Json.parse(text, 64, true).duplicateKey !== undefined) === repeats),
    seeded,
  );
});

test("a filtered list is written as the items that were kept, in any text", async () => {
  const item = fc.tuple(fc.jsonValue({ stringUnit: "grapheme" }), fc.boolean());
  const property = fc.asyncProperty(fc.array(item), fc.nat(2), fc.nat(3), async (others, indent, shift) => {
    // Longer than the buffer, whose edge then falls in every part of a four-byte character.
    const items = [...others, ["x".repeat(shift) + "😀".repeat(70_000), true], ...others];
    const values = items.map(([value]) => value);
    const list = Json.parse(JSON.stringify({ values }, null, indent), 1000).root.get("values");
    const written = new GrowingBytes();
    const pieces = filteredPieces(list, list.boundsOf(list.items), (index) => items[index][1]);
    await copyText(pieces, async (bytes) => written.append(bytes));
    const kept = values.filter((_, index) => items[index][1]);
    return JSON.stringify(JSON.parse(decode(written.bytes))) === JSON.stringify(kept);
  });
  await fc.assert(property, { ...seeded, numRuns: 60 });
});
