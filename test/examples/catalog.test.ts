import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { catalogSchema } from "../../src/host/a2ui/catalog-schema.ts";

const readJson = (url) => JSON.parse(readFileSync(url, "utf8"));
const shipped = () => readJson(new URL("../../src/host/a2ui/catalog.json", import.meta.url));
const specification = (name) => readJson(new URL(`schemas/${name}`, import.meta.resolve("@a2ui/web_core/v0_9")));
const RESOURCE = { upstream: "crm", resourceUri: "ui://crm/main.html" };

const validate = new Ajv({ strict: false, validateFormats: false })
  .addSchema([specification("common_types.json"), specification("catalogs/basic/catalog.json")])
  .addSchema({ ...shipped(), $id: "https://a2ui.org/specification/v0_9/catalog.json" })
  .compile(specification("server_to_client.json"));

test("catalog.json is up to date (node scripts/a2ui-catalog.ts)", () => {
  expect(shipped()).toEqual(catalogSchema());
});

test.each([
  [true, { htmlContent: "<p>", allowedFunctions: ["f"], data: { path: "/a" } }],
  [true, { htmlContent: { path: "/html" }, allowedFunctions: { f: { type: "object" } }, data: { paths: { a: "/a" } } }],
  [
    true,
    {
      ...RESOURCE,
      allowedTools: ["search"],
      title: { call: "formatString", args: { value: "CRM" }, returnType: "string" },
    },
  ],
  [true, { component: "Text", text: "Basic components stay." }],
  [false, {}],
  [false, { ...RESOURCE, htmlContent: "<p>" }],
  [false, { resourceUri: RESOURCE.resourceUri }],
  [false, { ...RESOURCE, resourceUri: "https://example.com" }],
  [false, { htmlContent: "<p>", allowedTools: "*" }],
  [false, { htmlContent: "<p>", app: "admin" }],
  [false, { htmlContent: "<p>", data: { path: "/a", paths: {} } }],
])("A2UI's message schema, with this catalog, says %s to %j", (valid, properties) => {
  const components = [{ id: "root", component: "McpApp", ...properties }];
  expect(validate({ version: "v0.9", updateComponents: { surfaceId: "s", components } })).toBe(valid);
});
