import type { CallToolResult } from "@modelcontextprotocol/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Choice } from "../parts/choice.tsx";
import { TextBlock } from "../parts/text.tsx";

const MAX_BLOCKS = 50;

export function Result({
  result,
  milliseconds,
}: {
  result: CallToolResult;
  milliseconds: number | undefined;
}): JSX.Element {
  const [mode, setMode] = useState<"content" | "json">("content");
  const blocks: unknown[] = Array.isArray(result.content) ? result.content : [];
  const isReadable = blocks.length > 0 && blocks.length <= MAX_BLOCKS;
  return (
    <section class="card stack" aria-label="Result">
      <header class="row">
        <h2>Result</h2>
        <span class={`badge ${result.isError ? "bad" : "good"}`} role="status">
          {result.isError ? "Tool error" : "OK"}
        </span>
        <small class="muted grow">{milliseconds} ms</small>
        {isReadable && (
          <Choice
            label="Result as"
            options={[
              ["content", "Content"],
              ["json", "JSON"],
            ]}
            value={mode}
            onChange={setMode}
          />
        )}
      </header>
      {isReadable && mode === "content" ? (
        Array.from(blocks.entries(), ([position, block]) => <Block key={position} block={block} />)
      ) : (
        <TextBlock label="Result as JSON">{JSON.stringify(result, null, 2)}</TextBlock>
      )}
    </section>
  );
}

function Block({ block }: { block: unknown }): JSX.Element {
  const { type, text, mimeType, data } = Object(block) as Record<string, unknown>;
  if (type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(String(mimeType))) {
    return <img class="picture" alt="From the tool" src={`data:${mimeType};base64,${data}`} />;
  }
  return (
    <TextBlock label="Content">
      {type === "text" && typeof text === "string" ? text : JSON.stringify(block, null, 2)}
    </TextBlock>
  );
}
