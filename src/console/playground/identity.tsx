import type { JSX, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../format.ts";
import { Notice } from "../parts/notice.tsx";
import { Text } from "../parts/text.tsx";
import { parseObject } from "./arguments.ts";

/** The user that the playground acts as: the body of `POST …/tokens`. */
export interface Identity {
  subject: string;
  actor: "host" | "model";
  claims?: Record<string, unknown>;
}

export function IdentityForm({
  identity,
  onChange,
}: {
  identity: Identity;
  onChange(next: Identity): void;
}): JSX.Element {
  const [fault, setFault] = useState<string>();
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const { subject, actor, claims } = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    try {
      onChange({ subject, actor, claims: claims?.trim() ? parseObject(claims, "The claims") : undefined } as Identity);
      setFault(undefined);
    } catch (error) {
      setFault(messageOf(error));
    }
  }
  return (
    <details class="card identity-form">
      <summary>
        Acting as{" "}
        <b>
          <Text>{identity.subject}</Text>
        </b>{" "}
        <span class="muted">
          · {identity.actor} token{identity.claims && " with claims"}
        </span>
      </summary>
      <form class="row" onSubmit={submit}>
        <label>
          User
          <input name="subject" required defaultValue={identity.subject} spellcheck={false} />
        </label>
        <label>
          Actor
          <select name="actor">
            <option value="host">host: sees every tool</option>
            <option value="model">model: no app-only tools</option>
          </select>
        </label>
        <label class="grow">
          Claims
          <input name="claims" class="mono" placeholder='{"role": "support"}' spellcheck={false} />
        </label>
        <button type="submit">Apply</button>
      </form>
      {fault && <Notice tone="bad">{fault}</Notice>}
    </details>
  );
}
