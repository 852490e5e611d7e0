/** Lays JSON out without parsing it, which would round large numbers and show a value other than the one approved. */
export function indented(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(depth)}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") {
      depth = Math.max(0, depth - 1);
      return newLine() + token;
    } else if (token !== ",") return token === ":" ? ": " : token.trim();
    return token + newLine();
  });
}

/** Spells out characters that are invisible or that reorder the text around them. */
export function revealed(text: string): string {
  return text.replace(
    /(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}
