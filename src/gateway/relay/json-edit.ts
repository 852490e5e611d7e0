// Changes JSON and leaves the rest as its sender wrote it.
import { foldCase, type Json } from "./json.ts";

/** A text that is never joined, since a large one would then lie in memory twice. */
export type Pieces = string[];

/** New JSON texts by key. `undefined` removes the member. */
export type Changes = Record<string, string | Pieces | undefined>;

const PLAIN_KEY = /^[\w./-]*$/;

export function editedPieces(object: Json | undefined, changes: Changes): Pieces {
  const pieces: Pieces = [];
  for (const member of object?.members ?? []) {
    const { key } = member;
    // Only the member that was judged goes on, and no earlier one of its name.
    if (object?.get(key) === member) addMember(pieces, key, Object.hasOwn(changes, key) ? changes[key] : member.raw);
  }
  for (const key in changes) if (!object?.get(key)) addMember(pieces, key, changes[key]);
  pieces.push(pieces.length === 0 ? "{}" : "}");
  return pieces;
}

export function edited(object: Json | undefined, changes: Changes): string {
  return editedPieces(object, changes).join("");
}

/** Removes the members that a parser which ignores case would read in place of `key`. */
export function withoutTwins(object: Json, key: string): Changes {
  const folded = foldCase(key);
  const twins = object.members.filter((member) => member.key !== key && foldCase(member.key) === folded);
  return Object.fromEntries(twins.map((twin) => [twin.key, undefined]));
}

function addMember(pieces: Pieces, key: string, value: string | Pieces | undefined): void {
  if (value === undefined) return;
  pieces.push(`${pieces.length === 0 ? "{" : ","}${PLAIN_KEY.test(key) ? `"${key}"` : JSON.stringify(key)}:`);
  if (typeof value === "string") pieces.push(value);
  else for (const piece of value) pieces.push(piece);
}

/** An array with only the items that `keeps` accepts. `bounds` are those of its items. Neighbours stay one piece. */
export function filteredPieces({ raw }: Json, bounds: Uint32Array, keeps: (index: number) => boolean): Pieces {
  const pieces: Pieces = ["["];
  const count = bounds.length / 2;
  for (let index = 0; index < count; index++) {
    const first = index;
    while (index < count && keeps(index)) index++;
    if (index === first) continue;
    if (pieces.length > 1) pieces.push(",");
    pieces.push(raw.slice(bounds[2 * first], bounds[2 * index - 1]));
  }
  pieces.push("]");
  return pieces;
}

export function lengthOf(pieces: Pieces): number {
  let length = 0;
  for (const piece of pieces) length += piece.length;
  return length;
}
