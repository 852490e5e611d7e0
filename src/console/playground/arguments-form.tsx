import type { JSX, TargetedEvent } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import type { JsonObject } from "../../host/backend.ts";
import { messageOf } from "../format.ts";
import { Choice } from "../parts/choice.tsx";
import { Notice } from "../parts/notice.tsx";
import { Text } from "../parts/text.tsx";
import { argumentsOf, type Field, fieldsOf, parseObject, textsOf } from "./arguments.ts";

/** A schema with more properties than this is edited as JSON only. */
const MAX_FIELDS = 100;
const MAX_DESCRIPTION = 1000;

interface FormProps {
  inputSchema: unknown;
  isRunning: boolean;
  onCall(args: JsonObject): void;
  onCancel(): void;
}

/** It does not enforce the schema: what a policy and an upstream make of wrong arguments is worth trying too. */
export function ArgumentsForm({ inputSchema, isRunning, onCall, onCancel }: FormProps): JSX.Element {
  const fields = useMemo(() => fieldsOf(inputSchema), [inputSchema]);
  const [texts, setTexts] = useState(new Map<string, string>());
  const [json, setJson] = useState(fields.length > MAX_FIELDS ? "{}" : undefined);
  const [fault, setFault] = useState<string>();

  function withArguments(use: (args: JsonObject) => void): void {
    try {
      use(json === undefined ? argumentsOf(fields, texts) : parseObject(json, "The arguments"));
      setFault(undefined);
    } catch (error) {
      setFault(messageOf(error));
    }
  }
  function switchTo(mode: "form" | "json"): void {
    withArguments((args) => {
      setTexts(textsOf(fields, args));
      setJson(mode === "json" ? JSON.stringify(args, null, 2) : undefined);
    });
  }
  function submit(event: Event): void {
    event.preventDefault();
    if (!isRunning) withArguments(onCall);
  }

  return (
    <form
      class="stack"
      onSubmit={submit}
      onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
    >
      {json !== undefined && (
        <textarea
          class="mono"
          aria-label="Arguments as JSON"
          rows={8}
          spellcheck={false}
          value={json}
          onInput={(event) => setJson(event.currentTarget.value)}
        />
      )}
      {json === undefined && fields.length > 0 && (
        <div class="fields">
          {fields.map((field) => (
            <FieldInput
              key={field.name}
              field={field}
              text={texts.get(field.name) ?? ""}
              onInput={(text) => setTexts((held) => new Map(held).set(field.name, text))}
            />
          ))}
        </div>
      )}
      {fault && (
        <Notice tone="bad">
          <Text>{fault}</Text>
        </Notice>
      )}
      <div class="row">
        <button type="submit" class="primary" aria-busy={isRunning}>
          {isRunning ? "Calling…" : "Call"}
        </button>
        {isRunning && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <small class="muted grow">{fields.length === 0 && "This tool declares no arguments."}</small>
        {fields.length <= MAX_FIELDS && (
          <Choice
            label="Arguments as"
            options={[
              ["form", "Form"],
              ["json", "JSON"],
            ]}
            value={json === undefined ? "form" : "json"}
            onChange={switchTo}
          />
        )}
      </div>
    </form>
  );
}

function FieldInput({
  field,
  text,
  onInput,
}: {
  field: Field;
  text: string;
  onInput(text: string): void;
}): JSX.Element {
  const { name, type, required, description, choices, hint } = field;
  const id = useId();
  const control = {
    id,
    value: text,
    "aria-describedby": `${id}-about`,
    onInput: (event: TargetedEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      onInput(event.currentTarget.value),
  };
  const isOneLine = ["string", "number", "integer"].includes(type);
  return (
    <div>
      <label for={id}>
        <span>
          <Text>{name}</Text> <span class="muted">{required ? `${type}, required` : type}</span>
        </span>
      </label>
      {choices && (
        <select {...control}>
          <option value="">{hint ? `Default: ${hint}` : "Not set"}</option>
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {choice}
            </option>
          ))}
        </select>
      )}
      {!choices && isOneLine && <input {...control} placeholder={hint} autocomplete="off" spellcheck={false} />}
      {!choices && !isOneLine && (
        <textarea {...control} class="mono" rows={2} placeholder={hint ?? "JSON"} spellcheck={false} />
      )}
      <small id={`${id}-about`} class="muted">
        <Text>{description?.slice(0, MAX_DESCRIPTION)}</Text>
      </small>
    </div>
  );
}
