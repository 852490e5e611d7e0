import * as z from "zod";
import { policySchema } from "./schema.ts";

/** The JSON Schema of policy files, in which the command fills in the tenant and the version. */
export function editorSchema(): object {
  const schema = z.toJSONSchema(policySchema.partial({ tenant: true, version: true }), {
    io: "input",
    target: "draft-7",
  });
  return { title: "Sallyport policy file", allowTrailingCommas: true, ...schema };
}
