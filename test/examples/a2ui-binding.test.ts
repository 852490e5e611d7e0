import { DataModel } from "@a2ui/web_core/v0_9";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Binding } from "../../src/host/a2ui/binding.ts";
import { growth } from "../../src/host/a2ui/growth.ts";

function bind(value) {
  const model = new DataModel({ bound: value });
  const sent = [];
  const binding = new Binding(model, "/bound", { send: (change) => sent.push(change), ping: async () => {} });
  binding.start();
  sent.length = 0;
  return { model, binding, sent };
}

test("an app's write reads nothing of the bound value beside its own path", () => {
  let reads = 0;
  const rows = [Object.defineProperty({}, "name", { enumerable: true, get: () => `read ${++reads}` })];
  const { model, binding, sent } = bind({ rows, cursor: { x: 0 } });
  reads = 0;
  binding.write({ subpath: "/cursor/x", value: 1 });
  binding.write({ subpath: "/cursor/y", value: 2 });
  binding.write({ subpath: "/cursor/x" });
  expect([model.get("/bound/cursor"), reads, sent]).toEqual([{ y: 2 }, 0, []]);
});

test("the limit on a bound value counts what the host has written since", () => {
  const { model, binding } = bind({});
  binding.write({ subpath: "/a", value: 1 });
  model.set("/bound/b", "x".repeat(2 ** 20 - '{"a":1,"b":""}'.length - 1));
  binding.write({ subpath: "/a", value: 10 });
  expect(() => binding.write({ subpath: "/a", value: 100 })).toThrow("would pass");
  model.set("/bound/b", "");
  binding.write({ subpath: "/a", value: 100 });
  expect(model.get("/bound")).toEqual({ a: 100, b: "" });
});

test("growth is what writing to a whole copy adds, and throws where that does", () => {
  const key = fc.constantFrom("a", "b", "0", "2", "length", "x/~1");
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 7, "text"),
      fc.array(tie("json"), { maxLength: 3 }),
      fc.dictionary(key, tie("json"), { maxKeys: 3 }),
    ),
  }));
  const outcome = (work) => {
    try {
      return work();
    } catch (error) {
      return error.name;
    }
  };
  const length = (value) => JSON.stringify(value ?? null).length;
  fc.assert(
    fc.property(json, fc.array(key, { maxLength: 3 }), json, (held, keys, value) => {
      const pointer = keys.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
      const copy = new DataModel({ held: structuredClone(held) });
      const whole = outcome(() => length(copy.set(`/held${pointer}`, value).get("/held")) - length(held));
      const before = JSON.stringify(held);
      expect([outcome(() => growth(held, pointer, value)), JSON.stringify(held)]).toEqual([whole, before]);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
