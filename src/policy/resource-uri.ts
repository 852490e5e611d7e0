const MAX_DECODINGS = 3;
const ASCII_ESCAPE = /%[0-7][0-9a-f]/gi;
const DOT_SEGMENT = /(?:^|[/\\:])\.{1,2} *(?:$|[/\\?#;])/;
// URL parsers drop tabs and newlines, and C libraries stop at NUL, so any of them can hide a dot segment.
const CONTROL_CHARACTER = /\p{Cc}/u;

/**
 * Whether a server that decodes or normalises this URI might end up outside the prefix that it starts with.
 * Servers differ in how often they decode, so a dot segment counts at any depth of encoding.
 */
export function mayEscapePrefix(uri: string): boolean {
  let text = uri;
  for (let round = 0; round <= MAX_DECODINGS; round++) {
    if (CONTROL_CHARACTER.test(text) || DOT_SEGMENT.test(text)) return true;
    const decoded = text.replace(ASCII_ESCAPE, decodeURIComponent);
    if (decoded === text) return false;
    text = decoded;
  }
  return true;
}
