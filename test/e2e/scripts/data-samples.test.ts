import { expect, test } from "vitest";
import { dataFaults } from "../../../scripts/data-samples.ts";

const AUTH = '{ "type": "bearer",\n"secret": "crm" }';
const FRAGMENT = '"apps": {\n"a": { "pins": ["sha256-…"] } }';
const CONFIG = '{ "environments": { "a": {\n"gateway": "https://example.com", "tenant": "a" } } }';

test.each([
  ["policy.md", "json", '{\n"hostOrigins": [] }', "hostOrigins", "hostOrigin", 'Unknown field "hostOrigin"'],
  ["relay.md", "json", '{ "apps": { "a": {\n"tools": [] } } }', "tools", "tool", 'Unknown field "tool"'],
  ["getting-started.md", "jsonc", FRAGMENT, "sha256", "sha1", "A pin is"],
  ["identity.md", "json", AUTH, '"crm"', "5", "secret"],
  ["cli.md", "json", CONFIG, '"tenant"', '"var": {}, "tenant"', 'Unknown field "var"'],
  ["policy.md", "cel", "args.n < 1\nactor == 'app'\n", "actor", "acter", "acter"],
  ["api.md", "json", '{ "a": 1,\n"b": 2 }', "2", "two", "unexpected word"],
])(
  "a sample of %s in %s passes, and fails at the line of a mistake",
  async (page, language, code, right, wrong, fault) => {
    const faults = (code: string) => dataFaults({ page, line: 10, language, code });
    expect(await faults(code)).toEqual([]);
    expect(await faults(code.replace(right, wrong))).toEqual([expect.stringMatching(`^${page}:11: .*${fault}`)]);
  },
);

test("only a jsonc sample may have comments", async () => {
  const faults = (language: string) => dataFaults({ page: "api.md", line: 1, language, code: "// Why.\n{}" });
  expect(await faults("jsonc")).toEqual([]);
  expect(await faults("json")).toHaveLength(1);
});
