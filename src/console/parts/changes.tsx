import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { PolicyChange } from "../../policy/diff.ts";
import { formatJson } from "../../policy/text/format-json.ts";
import { isRecord } from "../../policy/text/syntax.ts";
import { formatCount, plural } from "../format.ts";
import { Text } from "./text.tsx";

const PAGE = 100;
const FOLDED_LINES = 12;

export function ChangeCount({ changes }: { changes: readonly PolicyChange[] }): JSX.Element {
  const widening = changes.filter((change) => change.widens).length;
  return (
    <span class="row">
      <span class="badge">{plural(changes.length, "change")}</span>
      {widening > 0 && (
        <span class="badge warn">
          {formatCount(widening)} {widening === 1 ? "widens" : "widen"} access
        </span>
      )}
    </span>
  );
}

/** A policy diff. What widens access comes first, so that it is never on a page that nobody opened. */
export function Changes({ changes }: { changes: readonly PolicyChange[] }): JSX.Element {
  const [shown, setShown] = useState(PAGE);
  const ordered = changes.toSorted((a, b) => Number(b.widens) - Number(a.widens));
  return (
    <>
      <ul class="changes" aria-label="Changes">
        {ordered.slice(0, shown).map(({ path, before, after, widens }) => (
          <li
            key={JSON.stringify([path, [before, after].map((value) => typeof value === "string" && value)])}
            class={widens ? "widens" : undefined}
          >
            <header>
              <code>
                <Text>{path.join(" › ")}</Text>
              </code>
              {widens && <span class="badge warn">Widens access</span>}
            </header>
            {before !== undefined && (
              <del>
                <Value value={before} />
              </del>
            )}
            {after !== undefined && (
              <ins>
                <Value value={after} />
              </ins>
            )}
          </li>
        ))}
      </ul>
      {changes.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 5)}>
          Show more ({formatCount(changes.length - shown)} left)
        </button>
      )}
    </>
  );
}

function Value({ value }: { value: unknown }): JSX.Element {
  const [unfolded, setUnfolded] = useState(false);
  const lines = useMemo(() => formatJson(withoutDefaults(value)).split("\n"), [value]);
  const folded = !unfolded && lines.length > 2 * FOLDED_LINES;
  return (
    <div>
      <Text>{(folded ? lines.slice(0, FOLDED_LINES) : lines).join("\n")}</Text>
      {folded && (
        <button type="button" class="link" onClick={() => setUnfolded(true)}>
          Show {plural(lines.length - FOLDED_LINES, "more line")}
        </button>
      )}
    </div>
  );
}

/** A diff is of parsed policies, where each flag that nobody wrote is false and each such list is empty. */
function withoutDefaults(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const written = Object.entries(value).filter(
    ([, item]) => item !== false && !(Array.isArray(item) && item.length === 0),
  );
  return Object.fromEntries(written.map(([name, item]) => [name, withoutDefaults(item)]));
}
