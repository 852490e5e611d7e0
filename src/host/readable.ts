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

/** Characters that are invisible, pass for a space, or reorder the text around them. */
export const HIDDEN_CHARACTERS: RegExp = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}\u00a0]/gu;

/** Spells out the hidden characters, apart from line breaks. */
export function revealed(text: string): string {
  return text.replace(HIDDEN_CHARACTERS, (mark) =>
    mark === "\n" ? mark : `\\u{${mark.codePointAt(0)?.toString(16)}}`,
  );
}
