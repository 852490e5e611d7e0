import { type Document, isMap, isNode, isScalar, isSeq, type Pair, parseDocument, visit, type YAMLMap } from "yaml";
import { isRecord, isSameValue, type Parsed, type Path, repeatedKeyFault, type SyntaxFault } from "./syntax.ts";

/** Enough for one shared rule on every tool, and far too few for aliases of aliases to fill memory. */
const MAX_ALIASES = 10_000;

export function parseYaml(text: string): Parsed {
  // The library's own check for repeated keys is quadratic, so `pairs` below does it.
  const document = parseDocument(text, { merge: true, prettyErrors: false, stringKeys: true, uniqueKeys: false });
  const faults: SyntaxFault[] = [...document.errors, ...document.warnings]
    .slice(0, 1)
    .map(({ code, pos, message }) => ({
      offset: pos[0],
      message: code === "MULTIPLE_DOCS" ? "a file holds one document, but a second starts here" : message,
    }));
  const pairs = new Map<YAMLMap, Map<string, Pair>>();
  const anchors = new Set<string | undefined>();
  visit(document, {
    Map(_key, map) {
      const byKey = new Map<string, Pair>();
      anchors.add(map.anchor);
      pairs.set(map, byKey);
      for (const pair of map.items) {
        if (byKey.has(keyOf(pair))) faults.push(repeatedKeyFault(keyOf(pair), startOf(pair.key) ?? 0));
        byKey.set(keyOf(pair), pair);
      }
    },
    Value: (_key, node) => void anchors.add(node.anchor),
    Alias(_key, alias) {
      if (anchors.has(alias.source)) return;
      faults.push({ offset: startOf(alias) ?? 0, message: "YAML reads a leading * as an alias: put this in quotes" });
    },
  });
  const value = faults.length === 0 ? document.toJS({ maxAliasCount: MAX_ALIASES }) : undefined;

  return {
    faults,
    value,
    offsetOf(path: Path): number {
      let node: unknown = document.contents;
      let offset = startOf(node) ?? 0;
      for (const step of path) {
        const pair = isMap(node) ? pairs.get(node)?.get(String(step)) : undefined;
        node = isSeq(node) ? node.items[Number(step)] : pair?.value;
        offset = startOf(pair?.key ?? node) ?? offset;
      }
      return offset;
    },
    rewrite(next: unknown): string {
      const copy: Document = document.clone();
      copy.contents = reconcile(copy, copy.contents, value, next) as Document["contents"];
      return copy.toString({ lineWidth: 0 });
    },
  };
}

const keyOf = (pair: Pair): string => String(isScalar(pair.key) ? pair.key.source : pair.key);
const startOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);

/** The node for `after`, reusing `node` and its comments wherever `before` already agrees. */
function reconcile(document: Document, node: unknown, before: unknown, after: unknown): unknown {
  if (isSameValue(before, after)) return node;
  const options = { aliasDuplicateObjects: false };
  if (isMap(node) && isRecord(before) && isRecord(after)) {
    if (node.items.length === 0) node.flow = false;
    node.items = node.items.filter((pair) => keyOf(pair) === "<<" || Object.hasOwn(after, keyOf(pair)));
    const written = new Map(node.items.map((pair) => [keyOf(pair), pair]));
    for (const [key, item] of Object.entries(after)) {
      const pair = written.get(key);
      if (pair) pair.value = reconcile(document, pair.value, before[key], item);
      else if (!isSameValue(before[key], item)) node.items.push(document.createPair(key, item, options));
    }
    return node;
  }
  if (isSeq(node) && Array.isArray(before) && Array.isArray(after)) {
    node.items = after.map((item, index) => reconcile(document, node.items[index], before[index], item));
    return node;
  }
  const created = document.createNode(after, options);
  return isNode(node) ? Object.assign(created, { comment: node.comment, commentBefore: node.commentBefore }) : created;
}
