/** The name of the Goose extension, and of the upstream in the policy. */
export const EXTENSION = "packing";

/** What Goose puts at `_meta.goose.mcpApp` in the update of a tool call that has an app. */
export interface McpAppLink {
  toolName: string;
  extensionName: string;
  resourceUri: string;
}

export interface PackingList {
  items: { name: string; packed: boolean }[];
}
