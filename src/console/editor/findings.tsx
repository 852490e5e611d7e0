import type { JSX } from "preact";
import { formatCount, plural } from "../format.ts";
import { ChangeCount, Changes } from "../parts/changes.tsx";
import { Text } from "../parts/text.tsx";
import type { Draft } from "./draft.ts";

/** Beside the text: what is wrong with the draft, or else what it would change. */
export function Findings({ draft: { verdict, code, published } }: { draft: Draft }): JSX.Element {
  return (
    <aside class="card stack findings" aria-label="Findings">
      <div class="row" role="status">
        {!verdict && <span class="badge">Checking…</span>}
        {verdict?.ok === false && <span class="badge bad">{plural(verdict.count, "problem")}</span>}
        {verdict?.ok && <span class="badge good">Valid</span>}
        {verdict?.ok && verdict.changes.length > 0 && <ChangeCount changes={verdict.changes} />}
      </div>
      {verdict?.ok === false && (
        <ul class="faults">
          {verdict.faults.map(({ offset, place, message }) => (
            <li key={`${offset} ${place} ${message}`}>
              <button type="button" onClick={() => code.goTo(offset)}>
                <Text>{message}</Text>
                <small class="muted">
                  Line {code.lineAt(offset)}
                  {place && " · "}
                  <Text>{place}</Text>
                </small>
              </button>
            </li>
          ))}
          {verdict.count > verdict.faults.length && (
            <li class="muted">And {formatCount(verdict.count - verdict.faults.length)} more.</li>
          )}
        </ul>
      )}
      {verdict?.ok && verdict.changes.length > 0 && <Changes changes={verdict.changes} />}
      {verdict?.ok && verdict.changes.length === 0 && (
        <p class="muted">
          {published ? `No change from version ${published.version}.` : "This policy allows nothing yet."} Changes and
          problems appear here as you type. In JSON, Ctrl+Space inside quotes lists the fields that fit.
        </p>
      )}
      {verdict?.ok && (
        <small class="muted size">
          {formatCount(Math.ceil(verdict.bytes / 1024))} of {verdict.maxBytes / 1024} KiB
        </small>
      )}
    </aside>
  );
}
