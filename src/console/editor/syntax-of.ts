/** A draft has no file name to tell by. JSON starts with a brace or a comment, and a YAML policy hardly ever does. */
export function syntaxOf(text: string): "JSON" | "YAML" {
  return /^\s*([{/]|$)/.test(text) ? "JSON" : "YAML";
}
