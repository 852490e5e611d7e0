import { expect, test } from "vitest";
import { revealed } from "../../../src/host/readable.ts";

test("spells out a no-break space as the command does, and keeps spaces and line breaks", () => {
  expect(revealed("a\u00a0b c\n\u202e")).toBe("a\\u{a0}b c\n\\u{202e}");
});
