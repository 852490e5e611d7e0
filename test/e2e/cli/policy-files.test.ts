import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { parseDocument, readDocument } from "../../../src/cli/documents/document.ts";
import { PolicyFile } from "../../../src/cli/project/policy-file.ts";
import { createProject } from "../../support/cli.ts";

const project = createProject();
afterAll(project.remove);

const CLEAN = {
  "policy.jsonc": `{
  "hostOrigins": ["https://chat.example.com"],
  "upstreams": { "crm": { "url": "https://crm.example.com/mcp", "tools": { "café": { "approval": true } } } }
}`,
  "policy.yaml": `hostOrigins: [https://chat.example.com]
upstreams:
  crm:
    url: https://crm.example.com/mcp
    tools:
      café: { approval: true }
`,
};

async function payloadOf(file: string, content, vars = {}) {
  project.write(file, content);
  const policyFile = new PolicyFile(await readDocument(`${project.folder}/${file}`), { vars });
  return policyFile.check({ tenant: "acme", version: 1 }).payload;
}

describe.each(Object.entries(CLEAN))("%s", (file, clean) => {
  test.each([
    ["a byte order mark", `\ufeff${clean}`],
    ["Windows line ends", clean.replaceAll("\n", "\r\n")],
    ["UTF-16, as PowerShell writes it", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["an origin with capitals and a slash", clean.replace("https://chat.example.com", "HTTPS://Chat.Example.com:443/")],
  ])("gives the same policy with %s", async (_name, variant) => {
    expect(await payloadOf(file, variant)).toEqual({
      ...JSON.parse(CLEAN["policy.jsonc"]),
      tenant: "acme",
      version: 1,
    });
  });

  test("refuses text in another encoding instead of misreading a name", async () => {
    await expect(payloadOf(file, Buffer.from(clean, "latin1"))).rejects.toThrow("Save the file as UTF-8");
  });

  test("holds whatever it is rewritten to, and keeps its first comment", async () => {
    const comment = file.endsWith("yaml") ? "# keep\n\n" : "// keep\n";
    const key = fc.constantFrom("a", "b", "*", "1", 'x"y', "constructor");
    const { record } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(fc.nat(3), fc.string()),
        fc.array(tie("value"), { maxLength: 3 }),
        tie("record"),
      ),
      record: fc.dictionary(key, tie("value"), { maxKeys: 4, noNullPrototype: true }),
    }));
    await fc.assert(
      fc.asyncProperty(record, record, record, async (...steps) => {
        let text = comment + clean;
        for (const next of steps) {
          text = (await parseDocument(file, text)).render(next);
          if (!isDeepStrictEqual((await parseDocument(file, text)).value, next)) return false;
        }
        return text.startsWith(comment.trim());
      }),
      { numRuns: 300 },
    );
  });
});

test("an edit keeps the comments around what stays", async () => {
  const document = await parseDocument(
    "policy.jsonc",
    `{\r\n  "tools": {\r\n    "a": {}, // why a\r\n    "b": {}, // why b\r\n    "c": {} // why c\r\n  }\r\n}`,
  );
  expect(document.render({ tools: { a: {}, c: {}, d: { approval: true } } })).toBe(
    `{\r\n  "tools": {\r\n    "a": {}, // why a\r\n    "c": {}, // why c\r\n    "d": { "approval": true }\r\n  }\r\n}`,
  );
});

test("an edit never reaches another field through a YAML anchor", async () => {
  const document = await parseDocument("policy.yaml", "a: &rules { x: 1 }\nb: *rules\n");
  expect(() => document.render({ a: { x: 1, y: 2 }, b: { x: 1 } })).toThrow("through an anchor");
});

test.each([
  ["a.jsonc", '{ "apps": {},\n  "apps": {} }', 'a.jsonc:2:3: "apps" appears twice'],
  ["a.yaml", "apps: {}\napps: {}\n", 'a.yaml:2:1: "apps" appears twice'],
  ["a.jsonc", "{\n  “apps”: {} }", "a.jsonc:2:3: unexpected character"],
  ["a.jsonc", '{ "apps": None }', "a.jsonc:1:11: unexpected word"],
  ["a.yaml", "hostOrigins:\n  - *.example.com\n", "a.yaml:2:5: YAML reads a leading * as an alias"],
  ["a.yaml", "apps: &self\n  x: *self\n", "nested too deeply"],
  ["a.jsonc", "[".repeat(100_000), "nested too deeply"],
  ["a.jsonc", " ".repeat(5_000_000), "limit of 4 MiB"],
  ["a.yaml", "apps:\u00a0{}\nupstreams: {}\n", "this line has a no-break or zero-width space"],
  ["a.jsonc", '```json\n{ "apps": {} }\n```\n', "(this line is a Markdown code fence: remove it)"],
  ["a.yaml", "\n", "a.yaml:1:1: the file is empty"],
  ["a.jsonc", "[]", "A policy is an object"],
  ["a.jsonc", { tenant: "other" }, 'tenant: The tenant here is "acme"'],
  ["a.jsonc", { hostOrigins: [`\${hots}`] }, 'no "hots" among its vars in sallyport.json. Did you mean "host"?'],
])("%s is refused with the cause (%#)", async (file, content, message) => {
  await expect(payloadOf(file, content, { host: "https://chat.example.com" })).rejects.toThrow(message);
});

test("policy check gives every fault with its file, line and nearest valid name", async () => {
  const typos = CLEAN["policy.yaml"].replace("approval", "aproval").concat("apps:\n  board:\n    upstream: cmr\n");
  project.write("typos.yaml", typos);
  const { code, stderr, stdout } = await project.run("policy check typos.yaml --json");
  expect(stderr.split("\n")).toEqual([
    'typos.yaml:6:15: upstreams.crm.tools["café"].aproval: Unknown field "aproval". Did you mean "approval"?',
    'typos.yaml:9:5: apps.board.upstream: There is no upstream "cmr". Did you mean "crm"?',
    "",
  ]);
  expect(JSON.parse(stdout).error.faults).toMatchObject([{ line: 6 }, { line: 9 }]);
  expect(code).toBe(1);
});

test("invisible characters in a name are printed as escapes, and --json still gives the name", async () => {
  const name = "pay\u2060\u{e0041}";
  project.write("before.jsonc", "{}");
  project.write("after.jsonc", { apps: { board: { functions: [name] } } });
  const diff = "policy diff after.jsonc --from before.jsonc";
  const [{ stdout }, { changes }] = await Promise.all([project.run(diff), project.json(diff)]);
  expect(stdout).toContain("pay\\u2060\\udb40\\udc41");
  expect(changes[0].after.functions).toEqual([name]);
});

test("policy explain judges a file without any gateway", async () => {
  const tools = { refund: { when: "args.amount <= 100", pin: `sha256-${"A".repeat(43)}=` } };
  project.write("policy.jsonc", { upstreams: { crm: { url: "https://crm.example.com/mcp", tools } } });
  const explain = (amount) => project.run(`policy explain crm refund --offline --args {"amount":${amount}}`);
  const [small, large] = await Promise.all([explain(100), explain(101)]);
  expect(small).toMatchObject({ code: 0, stdout: expect.stringContaining("Allowed") });
  expect(large).toMatchObject({ code: 1, stdout: expect.stringContaining("when args.amount <= 100 → false") });
});

test("policy check refuses an exp that has passed, and diff still compares such a file", async () => {
  project.write("expired.jsonc", { exp: 1 });
  project.write("renewed.jsonc", { exp: 2 ** 32 });
  expect(await project.run("policy check expired.jsonc")).toMatchObject({
    code: 1,
    stderr: "expired.jsonc:2:3: exp: This time has passed\n",
  });
  expect((await project.json("policy check renewed.jsonc")).valid).toBe(true);
  expect((await project.json("policy diff renewed.jsonc --from expired.jsonc")).widens).toBe(true);
});
