import { createScanner, type Edit, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { formatJson } from "./format-json.ts";
import { isRecord, isSameValue, type Parsed, type Path, repeatedKeyFault, type SyntaxFault } from "./syntax.ts";

/** JSON with comments and trailing commas. */
export function parseJsonc(text: string): Parsed {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true }) ?? { type: "null", offset: 0, length: 0 };
  // What follows the first syntax error is mostly its echo.
  const faults = errors.slice(0, 1).map(({ error, offset }) => ({ offset, message: describe(error, text[offset]) }));
  const members = new Map<Node, Map<string | number, Node>>();
  const value = faults.length === 0 ? read(root, members, faults) : undefined;

  return {
    faults,
    value,
    offsetOf(path: Path): number {
      let member = root;
      for (const step of path) {
        const next = members.get(contentOf(member))?.get(step);
        if (!next) break;
        member = next;
      }
      return member.offset;
    },
    rewrite(next: unknown): string {
      // The library's `modify` parses the whole text again for each change, which is too slow for thousands.
      const edits: Edit[] = [];
      collectEdits({ text, edits, indent: /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  " }, root, value, next);
      let position = 0;
      let result = "";
      for (const { offset, length, content } of edits.sort((a, b) => a.offset - b.offset)) {
        result += text.slice(position, offset) + content;
        position = Math.max(position, offset + length);
      }
      return result + text.slice(position);
    },
  };
}

function describe(error: ParseError["error"], first = ""): string {
  const code = printParseErrorCode(error);
  if (code === "InvalidSymbol" && /[a-z-]/i.test(first)) {
    return 'unexpected word: JSON knows true, false and null, and needs other words in "double quotes"';
  }
  if (code === "InvalidSymbol") return 'unexpected character: JSON needs straight "double quotes" and plain spaces';
  return code.replace(/(?<=[a-z])[A-Z]/g, " $&").toLowerCase();
}

/** A member is a property of an object or an item of an array. */
const contentOf = (member: Node): Node => (member.type === "property" ? (member.children?.[1] as Node) : member);
const keyOf = (member: Node, index: number): string | number =>
  member.type === "property" ? member.children?.[0]?.value : index;
const endOf = (node: Node): number => node.offset + node.length;

function read(node: Node, members: Map<Node, Map<string | number, Node>>, faults: SyntaxFault[]): unknown {
  if (!node.children) return node.value;
  const byKey = new Map<string | number, Node>();
  members.set(node, byKey);
  const entries = node.children.map((member, index) => {
    const key = keyOf(member, index);
    if (byKey.has(key)) faults.push(repeatedKeyFault(String(key), member.offset));
    byKey.set(key, member);
    return [key, read(contentOf(member), members, faults)] as const;
  });
  return node.type === "array" ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

interface Editing {
  text: string;
  /** One level of the file's own indentation. */
  indent: string;
  edits: Edit[];
}

function collectEdits(editing: Editing, node: Node, before: unknown, after: unknown): void {
  if (isSameValue(before, after)) return;
  const members = node.children ?? [];
  const sameKind = Array.isArray(before) ? Array.isArray(after) : isRecord(before) && isRecord(after);
  const kept = new Set(sameKind ? members.filter((member, i) => Object.hasOwn(after as object, keyOf(member, i))) : []);
  const lastKept = [...kept].at(-1);
  const margin = marginAt(editing.text, node.offset);
  const isInline = !editing.text.slice(node.offset, endOf(node)).includes("\n");
  const hasComment = () => skipsComment(editing.text, node);
  if (!sameKind || (members.length > 0 && !lastKept) || (isInline && !hasComment())) {
    editing.edits.push({
      offset: node.offset,
      length: node.length,
      content: formatJson(after, margin, editing.indent),
    });
    return;
  }

  const [old, next] = [before, after] as [Record<string, unknown>, Record<string, unknown>];
  const added = Object.keys(next).filter((key) => !Object.hasOwn(old, key));
  members.forEach((member, index) => {
    const key = keyOf(member, index);
    if (kept.has(member)) collectEdits(editing, contentOf(member), old[key], next[key]);
    else editing.edits.push(removal(editing.text, member));
  });
  if (lastKept) {
    const comma = commaAfter(editing.text, lastKept);
    if (added.length > 0 && comma === undefined)
      editing.edits.push({ offset: endOf(lastKept), length: 0, content: "," });
    if (added.length === 0 && comma !== undefined && lastKept !== members.at(-1)) {
      editing.edits.push({ offset: comma, length: 1, content: "" });
    }
  }
  if (added.length === 0) return;

  const inner = margin + editing.indent;
  const label = (key: string): string => (node.type === "object" ? `${JSON.stringify(key)}: ` : "");
  const lines = added.map((key) => `\n${inner}${label(key)}${formatJson(next[key], inner, editing.indent)}`);
  // After whatever comment ends the last line, before the blank space that leads to the closing bracket.
  const offset = node.offset + editing.text.slice(node.offset, endOf(node) - 1).trimEnd().length;
  editing.edits.push({ offset, length: 0, content: lines.join(",") });
}

function skipsComment(text: string, node: Node): boolean {
  return /\/\*/.test(text.slice(node.offset, endOf(node)).replace(/"(\\.|[^"\\])*"/g, ""));
}

function commaAfter(text: string, member: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(member));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function removal(text: string, member: Node): Edit {
  const comma = commaAfter(text, member);
  const end = comma === undefined ? endOf(member) : comma + 1;
  // A member on a line of its own takes the line along, with the comment that ends it.
  const lineStart = text.lastIndexOf("\n", member.offset);
  const lineEnd = text.indexOf("\n", end);
  const ownsLine =
    lineEnd > 0 &&
    text.slice(lineStart, member.offset).trim() === "" &&
    /^\s*(\/\/.*)?$/.test(text.slice(end, lineEnd));
  const [from, to] = ownsLine ? [lineStart, lineEnd] : [member.offset, end];
  return { offset: from, length: to - from, content: "" };
}

function marginAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}
