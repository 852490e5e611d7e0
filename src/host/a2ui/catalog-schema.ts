import { basicCatalog, Catalog } from "@a2ui/web_core/v0_9";
import { CATALOG_ID, McpAppApi } from "./properties.ts";

const COMMON_TYPES = "https://a2ui.org/specification/v0_9/common_types.json";

/** The contents of `catalog.json`. Like A2UI's own catalogs, it refers to the specification for what that defines. */
export function catalogSchema(): object {
  const { components } = new Catalog(CATALOG_ID, "0.9", [McpAppApi]).catalogSchema as {
    components: { McpApp: object };
  };
  const McpApp = {
    description: McpAppApi.schema.description,
    ...JSON.parse(JSON.stringify(components.McpApp).replaceAll('"#/$defs/', `"${COMMON_TYPES}#/$defs/`)),
    oneOf: [{ required: ["htmlContent"] }, { required: ["resourceUri"] }],
    dependentRequired: { upstream: ["resourceUri"], resourceUri: ["upstream"] },
  };
  const basic = (pointer: string): object => ({ $ref: `${basicCatalog.id}#/${pointer}` });
  const allBasic = (kind: "components" | "functions"): object =>
    Object.fromEntries([...basicCatalog[kind].keys()].map((name) => [name, basic(`${kind}/${name}`)]));
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    title: "A2UI's basic catalog, with McpApp",
    catalogId: CATALOG_ID,
    components: { McpApp, ...allBasic("components") },
    functions: allBasic("functions"),
    $defs: {
      anyComponent: { oneOf: [{ $ref: "#/components/McpApp" }, basic("$defs/anyComponent")] },
      anyFunction: basic("$defs/anyFunction"),
      theme: basic("$defs/theme"),
    },
  };
}
