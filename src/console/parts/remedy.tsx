import type { JSX } from "preact";
import type { Circumstances } from "../../policy/reasons.ts";
import { amendmentFor } from "../editor/amendment.ts";
import type { Edit } from "../page.ts";
import { Text } from "./text.tsx";

interface RemedyProps {
  refusal: Circumstances & { reason: string; advice?: string };
  edit(edit: Edit): void;
}

/** What would allow a refused request, with a button that drafts the change where it takes no judgement. */
export function Remedy({ refusal, edit }: RemedyProps): JSX.Element | null {
  const amendment = amendmentFor(refusal);
  if (!refusal.advice) return null;
  return (
    <section class="remedy">
      <h2>What would allow it</h2>
      <p>
        <Text>{refusal.advice}</Text>
      </p>
      {amendment && (
        <button type="button" onClick={() => edit({ amend: amendment })}>
          Draft this change
        </button>
      )}
    </section>
  );
}
