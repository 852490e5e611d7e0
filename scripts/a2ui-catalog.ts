// Writes the JSON Schema of the catalog that `sallyport/a2ui` renders. Run it after changing McpApp's properties:
// node scripts/a2ui-catalog.ts && npm run format
import { writeFileSync } from "node:fs";
import { catalogSchema } from "../src/host/a2ui/catalog-schema.ts";

const file = new URL("../src/host/a2ui/catalog.json", import.meta.url);
writeFileSync(file, `${JSON.stringify(catalogSchema(), null, 2)}\n`);
