import { readdirSync, readFileSync } from "node:fs";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { editorSchema } from "../../../src/policy/editor-schema.ts";
import { parsePolicy } from "../../../src/policy/parse.ts";
import { REASON_NAMES } from "../../../src/policy/reasons.ts";

const root = new URL("../../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const schema = () => JSON.parse(read("policies/policy.schema.json"));
const examples = readdirSync(new URL("policies", root)).filter((file) => /(?<!\.schema)\.json$/.test(file));
const deployment = {
  gatewayUrl: new URL("https://gateway.example.com"),
  sandboxUrl: new URL("https://example.net"),
  allowPrivateUpstreams: false,
};

test("policy.schema.json is current (node scripts/policy-schema.ts)", () => {
  expect(schema()).toEqual(editorSchema());
});

test.for(examples)("%s passes the gateway's checks and the editor's", (file) => {
  const policy = JSON.parse(read(`policies/${file}`));
  expect(parsePolicy(policy, deployment).faults).toBeUndefined();
  const validator = new Validator(schema(), "7");
  expect(validator.validate(policy).errors).toEqual([]);
  expect(validator.validate({ ...policy, upstream: {} }).valid).toBe(false);
});

test("the reference names every field and every reason", () => {
  const { properties } = schema();
  const upstream = properties.upstreams.additionalProperties.properties;
  const app = properties.apps.additionalProperties.properties;
  const fields = [properties, upstream, upstream.tools.additionalProperties.properties, app].flatMap(Object.keys);
  const reference = read("docs/policy.md");
  expect([...fields, ...REASON_NAMES].filter((name) => !reference.includes(`\`${name}\``))).toEqual([]);
});
