import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { REASON_NAMES } from "../../policy/reasons.ts";
import { Choice } from "../parts/choice.tsx";
import { Icon } from "../parts/icon.tsx";
import { Text } from "../parts/text.tsx";
import type { Params } from "../route.ts";

const TYPED = { subject: "User", upstream: "Upstream", tool: "Tool", app: "App" };
/** Set from an event's details, and shown only while they are set. */
const PICKED = { requestId: "Request", method: "Method", actor: "Actor" };
const TYPING_PAUSE_MS = 300;

export const FILTERS = ["decision", "reason", ...Object.keys(TYPED), ...Object.keys(PICKED)];

interface FiltersProps {
  params: Params;
  /** The bar that was chosen in the chart. */
  interval: string | undefined;
  onChange(changes: Params): void;
}

export function Filters({ params, interval, onChange }: FiltersProps): JSX.Element {
  const chips = [
    ["at", "Time", interval],
    ...Object.entries(PICKED).map(([field, label]) => [field, label, params[field]]),
  ];
  const reasons = new Set([...REASON_NAMES.toSorted(), ...(params.reason ? [params.reason] : [])]);
  return (
    <search class="filters">
      <Choice
        label="Decision"
        options={[
          ["", "All"],
          ["allow", "Allowed"],
          ["deny", "Denied"],
        ]}
        value={params.decision ?? ""}
        onChange={(decision) => onChange({ decision })}
      />
      {Object.entries(TYPED).map(([field, label]) => (
        <TypedFilter
          key={field}
          label={label}
          value={params[field] ?? ""}
          onChange={(value) => onChange({ [field]: value })}
        />
      ))}
      <select
        aria-label="Reason"
        value={params.reason ?? ""}
        onChange={(event) => onChange({ reason: event.currentTarget.value })}
      >
        <option value="">Any reason</option>
        {[...reasons].map((reason) => (
          <option key={reason}>{reason}</option>
        ))}
      </select>
      {chips.map(
        ([field = "", label, value]) =>
          value && (
            <button
              key={field}
              type="button"
              class="chip"
              title="Remove this filter"
              onClick={() => onChange({ [field]: undefined })}
            >
              {label}: <Text>{value}</Text> <Icon name="close" />
            </button>
          ),
      )}
    </search>
  );
}

function TypedFilter(props: { label: string; value: string; onChange(value: string): void }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const typing = useRef<{ timer?: number; onChange(value: string): void }>({ onChange: props.onChange });
  typing.current.onChange = props.onChange;
  // Not a controlled field: live updates render again, and must not undo what is half typed.
  useLayoutEffect(() => {
    if (input.current && typing.current.timer === undefined) input.current.value = props.value;
  }, [props.value]);
  useLayoutEffect(() => () => clearTimeout(typing.current.timer), []);

  function onInput(): void {
    clearTimeout(typing.current.timer);
    typing.current.timer = setTimeout(() => {
      typing.current.timer = undefined;
      typing.current.onChange(input.current?.value ?? "");
    }, TYPING_PAUSE_MS);
  }
  return (
    <input
      ref={input}
      type="search"
      aria-label={props.label}
      placeholder={props.label}
      spellcheck={false}
      autocapitalize="none"
      onInput={onInput}
    />
  );
}
