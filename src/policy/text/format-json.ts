const INLINE_WIDTH = 100;

/** Like JSON.stringify, but a short object or array of plain values stays on one line, as one rule should. */
export function formatJson(value: unknown, margin = "", indent = "  "): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const isArray = Array.isArray(value);
  const parts = Object.entries(value).map(
    ([key, item]) => (isArray ? "" : `${JSON.stringify(key)}: `) + formatJson(item, margin + indent, indent),
  );
  const [open, close] = isArray ? "[]" : "{}";
  if (parts.length === 0) return `${open}${close}`;
  const inline = isArray ? `[${parts.join(", ")}]` : `{ ${parts.join(", ")} }`;
  if (inline.length <= INLINE_WIDTH && Object.values(value).every((item) => typeof item !== "object")) return inline;
  return `${open}\n${parts.map((part) => margin + indent + part).join(",\n")}\n${margin}${close}`;
}
