import { Fragment, type JSX } from "preact";
import { formatTime } from "../format.ts";
import type { PageProps } from "../page.ts";
import { Remedy } from "../parts/remedy.tsx";
import { Text } from "../parts/text.tsx";
import { href } from "../route.ts";
import { FILTERS } from "./filters.tsx";
import type { AuditEvent } from "./use-trail.ts";

const DETAILS = {
  time: "Time",
  reason: "Reason",
  subject: "User",
  issuer: "Issuer",
  by: "By",
  actor: "Actor",
  app: "App",
  upstream: "Upstream",
  method: "Method",
  tool: "Tool",
  resource: "Resource",
  prompt: "Prompt",
  rule: "Rule",
  detail: "Detail",
  outcome: "Outcome",
  policyVersion: "Policy version",
  requestId: "Request",
} satisfies Partial<Record<keyof AuditEvent, string>>;

type EventContext = Pick<PageProps, "params" | "edit">;

interface EventsProps extends EventContext {
  events: AuditEvent[];
  openId: string | undefined;
  onOpen(id: string | undefined): void;
}

export function Events({ events, openId, onOpen, ...context }: EventsProps): JSX.Element {
  return (
    <div class="card events">
      <div class="columns" aria-hidden="true">
        {["Time", "Decision", "Request", "User", "Took"].map((title) => (
          <span key={title}>{title}</span>
        ))}
      </div>
      <ol aria-label="Events">
        {events.map((event) => (
          <li key={event.id}>
            <Summary event={event} isOpen={event.id === openId} onOpen={onOpen} />
            {event.id === openId && <Details event={event} {...context} />}
          </li>
        ))}
      </ol>
    </div>
  );
}

function Summary({
  event,
  isOpen,
  onOpen,
}: { event: AuditEvent; isOpen: boolean } & Pick<EventsProps, "onOpen">): JSX.Element {
  const isChange = event.kind !== "decision";
  const [tone, verdict] = isChange
    ? ["info", "Change"]
    : event.decision === "allow"
      ? ["good", "Allowed"]
      : ["bad", "Denied"];
  const about = [
    event.upstream && `on ${event.upstream}`,
    event.app && `app ${event.app}`,
    event.kind === "policy_published" && `version ${event.policyVersion}`,
  ];
  return (
    <button type="button" class="columns" aria-expanded={isOpen} onClick={() => onOpen(isOpen ? undefined : event.id)}>
      <time dateTime={event.time}>{formatTime(event.time)}</time>
      <span class={`badge ${tone}`}>{verdict}</span>
      <span class="request">
        <span>
          <b>
            <Text>
              {isChange
                ? event.kind.replaceAll("_", " ")
                : (event.tool ?? event.resource ?? event.prompt ?? event.method)}
            </Text>
          </b>{" "}
          <span class="muted">
            <Text>{[isChange && event.tool, ...about].filter(Boolean).join(" · ")}</Text>
          </span>
        </span>
        {event.advice !== undefined && !isOpen && (
          <small>
            <code>{event.reason}</code> <Text>{event.advice}</Text>
          </small>
        )}
      </span>
      <span class="user">
        <Text>{event.subject ?? event.by}</Text>
      </span>
      <span class="took">
        {event.decision === "allow" && event.durationMs !== undefined && `${event.durationMs} ms`}
      </span>
    </button>
  );
}

function Details({ event, params, edit }: { event: AuditEvent } & EventContext): JSX.Element {
  function target(field: string, value: string): string | undefined {
    if (field === "policyVersion") return href("history", { version: value });
    return FILTERS.includes(field) ? href("activity", { ...params, [field]: value }) : undefined;
  }
  return (
    <div class="details">
      <dl>
        {Object.entries(DETAILS).map(([field, label]) => {
          const value = event[field as keyof typeof DETAILS];
          if (value === undefined) return null;
          const link = target(field, String(value));
          const text = <Text>{String(value)}</Text>;
          return (
            <Fragment key={field}>
              <dt>{label}</dt>
              <dd>{link ? <a href={link}>{text}</a> : text}</dd>
            </Fragment>
          );
        })}
      </dl>
      {event.advice !== undefined && <Remedy refusal={event} edit={edit} />}
    </div>
  );
}
