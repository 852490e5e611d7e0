import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hostileBody } from "../../support/hostile-bodies.ts";
import { tool } from "../../support/upstreams.ts";
import { sharedRelay } from "./setup.ts";

const { relayed } = sharedRelay();

/** Every value that any parser could take for `key`: the first or last of a pair, in any case. */
function readings(raw, key) {
  const members = [];
  // Makes each key unique, so that JSON.parse keeps them all.
  const unique = raw.replace(/"(?:[^"\\]|\\.)*"(\s*:)?/g, (text, colon) =>
    colon ? `"${members.push(0)} ${text.slice(1)}` : text,
  );
  const matching = (object, wanted) =>
    Object.entries(object ?? {}).flatMap(([name, value]) =>
      name.replace(/^\d+ /, "").toUpperCase() === wanted.toUpperCase() ? [value] : [],
    );
  return key
    .split(".")
    .reduce((objects, part) => objects.flatMap((object) => matching(object, part)), [JSON.parse(unique)].flat());
}

test.for(["legacy", "modern"])(
  "whatever bytes come in, a %s upstream sees no call that the policy denies",
  async (kind) => {
    const { mock, client } = await relayed({ kind, tools: [tool("open"), tool("shut")] }, { tools: { open: {} } });
    const caller = await client("legacy");
    for (const body of await fc.sample(hostileBody, { seed: kind.charCodeAt(0), numRuns: 1500 })) {
      const answer = await caller.request("", {}, { edit: () => body });
      expect(answer.status, String(body)).toBeLessThan(500);
    }
    const calls = mock.seen.filter(({ raw }) => readings(raw, "method").some((method) => /tools\/call/i.test(method)));
    expect(calls.length).toBeGreaterThan(10);
    expect(new Set(calls.flatMap(({ raw }) => readings(raw, "params.name")))).toEqual(new Set(["open"]));
  },
);
