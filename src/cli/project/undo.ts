import { diffPolicies, type PolicyChange } from "../../policy/diff.ts";
import type { Path } from "../../policy/faults.ts";
import type { Published } from "./published.ts";

/** Those of `ours`, which are changes to `live`, that would take back something that was published after `base`. */
export function undoingChanges(base: Published, live: Published, ours: PolicyChange[]): PolicyChange[] {
  const theirs = diffPolicies(base.policy, live.policy).map((change) => placesOf(live, change));
  const changed = new Set(theirs.map((places) => places.at(-1)));
  // Dropping what holds a field that they changed undoes their change too.
  const touched = new Set(theirs.flat());
  return ours.filter((change) => {
    const places = placesOf(live, change);
    if (touched.has(String(places.at(-1)))) return true;
    // Within an entry that they added, what they wrote is theirs. What they left out is free to add.
    const isWritten = change.before !== undefined && valueAt(live.payload, change.path) !== undefined;
    return isWritten && places.some((place) => changed.has(place));
  });
}

/** Keys for all that holds what a change is about, and last for that itself: a field, or one item of a list. */
function placesOf({ policy }: Published, { path, before, after }: PolicyChange): string[] {
  const place = Array.isArray(valueAt(policy, path)) ? [...path, before ?? after] : path;
  return place.map((_, end) => JSON.stringify(place.slice(0, end + 1)));
}

function valueAt(root: object, path: Path): unknown {
  return path.reduce<unknown>((parent, step) => (parent as Record<string, unknown> | undefined)?.[step], root);
}
