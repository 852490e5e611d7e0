import { AccessibilityAttributesSchema, type ComponentApi, DynamicStringSchema } from "@a2ui/web_core/v0_9";
// A2UI reads the insides of a component's schema, and knows only those of zod 3.
import { z } from "zod/v3";

/** The `catalogId` of `mcpAppCatalog`, which an agent names in `createSurface`. */
export const CATALOG_ID = "urn:sallyport:a2ui:v0.9";

type DynamicString = string | { path: string } | { call: string; args?: Record<string, unknown> };

/** The properties of `McpApp`, as an agent writes them. */
export interface McpAppProperties {
  htmlContent?: DynamicString;
  upstream?: string;
  resourceUri?: string;
  allowedTools?: string[];
  allowedFunctions?: string[] | Record<string, Record<string, unknown>>;
  data?: { path: string } | { paths: Record<string, string> };
  title?: DynamicString;
  accessibility?: { label?: DynamicString; description?: DynamicString };
  weight?: number;
}

// A2UI has its own copy of zod 3. The two work together, but the compiler takes them for different types.
const ours = (schema: unknown): z.ZodTypeAny => schema as z.ZodTypeAny;
const theirs = (schema: unknown): ComponentApi["schema"] => schema as ComponentApi["schema"];

/** A2UI keeps a reference to a common type in the description, ahead of a bar. */
const dynamicString = (description: string): z.ZodTypeAny =>
  ours(DynamicStringSchema).describe(`REF:#/$defs/DynamicString|${description}`).optional();

const dynamic = {
  htmlContent: dynamicString(
    'The app\'s HTML, plain or as "url_encoded:" followed by its percent-encoding. Give either this, or upstream and resourceUri.',
  ),
  title: dynamicString("The app's name, for assistive technology."),
  accessibility: ours(AccessibilityAttributesSchema).optional(),
};

const fixed = {
  upstream: z.string().min(1).describe("The MCP server that serves resourceUri.").optional(),
  resourceUri: z
    .string()
    .regex(/^ui:\/\//)
    .describe("The app's ui:// resource. The host reads it, so the HTML need not pass through the agent.")
    .optional(),
  allowedTools: z
    .array(z.string())
    .describe("The tools that the app may call, where the host's policy also allows them. Absent means none.")
    .optional(),
  allowedFunctions: z
    .union([z.array(z.string()), z.record(z.record(z.unknown()))])
    .describe(
      "The catalog functions that the app may call, where the host's policy also allows them: a list of names, or a map from name to the JSON Schema of its arguments, without pattern, patternProperties or references. Absent means none.",
    )
    .optional(),
  data: z
    .union([z.object({ path: z.string() }).strict(), z.object({ paths: z.record(z.string()) }).strict()])
    .describe("What the app may read and write of the data model: one JSON Pointer, or several by key.")
    .optional(),
  weight: z.number().describe("The relative size within a Row or Column.").optional(),
};

/** The name and schema of `McpApp`, without a renderer. */
export const McpAppApi: ComponentApi = {
  name: "McpApp",
  schema: theirs(
    z
      .object({ ...dynamic, ...fixed })
      .strict()
      .describe("Shows an MCP App in a sandbox."),
  ),
};

/** What A2UI should resolve. Given `data` too, it would take that for a value to look up. */
export const DynamicPropertiesApi: ComponentApi = { name: McpAppApi.name, schema: theirs(z.object(dynamic)) };
