export { type CatalogOptions, mcpAppCatalog } from "./catalog.ts";
export { type ComponentPlace, type McpAppOptions, mcpAppComponent } from "./component.ts";
export { CATALOG_ID, McpAppApi, type McpAppProperties } from "./properties.ts";
