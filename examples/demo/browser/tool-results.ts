import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";

export function textOf({ content }: { content: ContentBlock[] }): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join(" ");
}

/** Passes a result on, or throws the text of one that reports a failure. */
export function succeeded(result: CallToolResult): CallToolResult {
  if (result.isError) throw new Error(textOf(result));
  return result;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
