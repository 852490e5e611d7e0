// Writes the JSON Schema of policy files. Run it after changing src/policy/schema.ts:
// node scripts/policy-schema.ts && npm run format
import { writeFileSync } from "node:fs";
import { editorSchema } from "../src/policy/editor-schema.ts";

const file = new URL("../policies/policy.schema.json", import.meta.url);
writeFileSync(file, `${JSON.stringify(editorSchema(), null, 2)}\n`);
