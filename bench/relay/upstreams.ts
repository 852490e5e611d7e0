// The benchmark's upstreams, in a process of their own. Reports each one's policy entry.
import { startMock, tool } from "../../test/support/upstreams.ts";

/** Rows of mixed values with escapes and non-ASCII text: harder on a relay than one long string. */
function rows(bytes: number): string {
  const row = (index: number) => ({
    id: index,
    name: `Zoë "${index}"`,
    score: index / 7,
    tags: ["a", "b"],
    note: "line\n".repeat(8),
  });
  const count = Math.ceil(bytes / Buffer.byteLength(JSON.stringify(row(5000))));
  return JSON.stringify(Array.from({ length: count }, (_, index) => row(index)));
}

const payloads = new Map<number, string>();
const on = {
  "tools/call"({ params: { arguments: args } }) {
    if (!payloads.has(args.bytes)) payloads.set(args.bytes, rows(args.bytes));
    return `{"resultType":"complete","content":[{"type":"text","text":"${args.mark}"}],"structuredContent":{"rows":${payloads.get(args.bytes)}}}`;
  },
};
const legacyOn = { "tools/call": (call) => `{${on["tools/call"](call).slice('{"resultType":"complete",'.length)}` };

const properties = { mark: { type: "integer" }, bytes: { type: "integer", description: "The size of the answer" } };
const tools = (count: number) =>
  Array.from({ length: count }, (_, index) =>
    tool(index ? `tool_${index}` : "work", {
      description: `Does job number ${index}. `.repeat(6),
      inputSchema: { type: "object", properties },
    }),
  );

const mocks = {
  "legacy json": { kind: "legacy" },
  "legacy sse": { kind: "legacy", framing: "sse" },
  "modern json": { kind: "modern" },
  "modern sse": { kind: "modern", framing: "sse" },
  "sse sse": { kind: "sse" },
  "many tools": { kind: "legacy", tools: tools(5000) },
};
const entries = {};
for (const [name, options] of Object.entries(mocks)) {
  const handlers = options.kind === "modern" ? on : legacyOn;
  entries[name] = (await startMock({ records: false, tools: tools(10), on: handlers, ...options })).entry();
}
process.send(entries);
process.on("disconnect", () => process.exit());
