import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { indented } from "../../host/readable.ts";
import { formatMinutesFromNow, messageOf } from "../format.ts";
import { Heading } from "../parts/heading.tsx";
import { Empty, Failure, Loading, Notice } from "../parts/notice.tsx";
import { Text, TextBlock } from "../parts/text.tsx";
import { hasCode, type Session } from "../session.ts";
import type { ListedApproval, Pending } from "./use-pending.ts";

/** Past this many cards, those that no longer wait are dropped. */
const MAX_KEPT = 200;

export function Approvals({ session, pending }: { session: Session; pending: Pending }): JSX.Element {
  // A card keeps its place once it is answered. Were it to go, another's Approve would slide under the pointer.
  const [shown] = useState(() => new Map<string, ListedApproval>());
  const waiting = new Set(pending.value?.approvals.map(({ id }) => id));
  for (const approval of pending.value?.approvals ?? []) shown.set(approval.id, approval);
  const settled = [...shown.keys()].filter((id) => !waiting.has(id));
  function clear(): void {
    for (const id of settled) shown.delete(id);
  }
  if (settled.length > MAX_KEPT) clear();

  if (hasCode(pending.error, "forbidden")) return <Failure of={pending} scope="approvals" />;
  return (
    <div class="stack narrow">
      <Heading title="Approvals" about="An approval lets one call through, with exactly these arguments.">
        <button
          type="button"
          disabled={settled.length === 0}
          onClick={() => {
            clear();
            pending.refresh();
          }}
        >
          Clear answered
        </button>
      </Heading>
      {!pending.value && !pending.error && <Loading />}
      {pending.value && shown.size === 0 && (
        <Empty icon="approvals" title="Nothing is waiting">
          A call to a tool whose rule has <code>"approval": true</code> appears here until it is answered.
        </Empty>
      )}
      {[...shown.values()].map((approval) => (
        <Card
          key={approval.id}
          session={session}
          approval={approval}
          waits={waiting.has(approval.id)}
          onAnswered={pending.refresh}
        />
      ))}
      {pending.value?.cursor && (
        <button type="button" class="more" onClick={pending.showMore}>
          Show more
        </button>
      )}
      <Failure of={pending} scope="approvals" />
    </div>
  );
}

interface CardProps {
  session: Session;
  approval: ListedApproval;
  waits: boolean;
  onAnswered(): void;
}

function Card({ session, approval, waits, onAnswered }: CardProps): JSX.Element {
  const { id, tool, upstream, subject, issuer, app, argumentsJson, expiresAt } = approval;
  const [answer, setAnswer] = useState<boolean>();
  const [fault, setFault] = useState<string>();
  const card = useRef<HTMLElement>(null);
  const block = useMemo(
    () => <TextBlock label={`Arguments of ${tool} for ${subject}`}>{indented(argumentsJson)}</TextBlock>,
    [tool, subject, argumentsJson],
  );
  const isOpen = waits && answer === undefined;

  async function decide(approved: boolean): Promise<void> {
    try {
      await session.call(`/approvals/${encodeURIComponent(id)}`, { body: { approved } });
      setAnswer(approved);
      setFault(undefined);
      card.current?.focus({ preventScroll: true });
    } catch (error) {
      setFault(messageOf(error));
    }
    onAnswered();
  }

  return (
    <article ref={card} class={`card stack approval ${isOpen ? "" : "settled"}`} tabindex={-1}>
      <header>
        <h2>
          <Text>{tool}</Text> <span class="muted">on {upstream}</span>
        </h2>
        <p class="muted">
          For <Text>{subject}</Text>
          {issuer && (
            <>
              {" "}
              of <Text>{issuer}</Text>
            </>
          )}
          {app && `, asked by the app ${app}`}
        </p>
      </header>
      {block}
      {fault && <Notice tone="bad">{fault}</Notice>}
      <footer class="row">
        <small class="muted grow">{isOpen && `Expires ${formatMinutesFromNow(expiresAt)}`}</small>
        {isOpen && (
          <>
            <button type="button" onClick={() => decide(false)}>
              Deny
            </button>
            <button type="button" class="primary" onClick={() => decide(true)}>
              Approve
            </button>
          </>
        )}
        <span role="status">
          {answer !== undefined && (
            <span class={`badge ${answer ? "good" : "bad"}`}>{answer ? "Approved" : "Denied"}</span>
          )}
          {answer === undefined && !waits && <span class="badge">Answered elsewhere, or expired</span>}
        </span>
      </footer>
    </article>
  );
}
