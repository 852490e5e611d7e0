import { basicCatalog, type LitComponentApi } from "@a2ui/lit/v0_9";
import { Catalog, type FunctionImplementation } from "@a2ui/web_core/v0_9";
import { type McpAppOptions, mcpAppComponent } from "./component.ts";
import { CATALOG_ID } from "./properties.ts";

export interface CatalogOptions extends McpAppOptions {
  /** The host's own functions, for apps to call. */
  functions?: FunctionImplementation[];
}

/** A2UI's basic catalog with `McpApp` added, as `catalog.json` describes it. */
export function mcpAppCatalog({ functions = [], ...options }: CatalogOptions): Catalog<LitComponentApi> {
  const components = [...basicCatalog.components.values(), mcpAppComponent(options)];
  return new Catalog(CATALOG_ID, "0.9", components, [...basicCatalog.functions.values(), ...functions]);
}
