import type { JSX, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "./format.ts";
import { Icon } from "./parts/icon.tsx";
import { Notice } from "./parts/notice.tsx";
import { hasCode, Session, unless } from "./session.ts";

export function SignIn({ onSignedIn }: { onSignedIn(session: Session): void }): JSX.Element {
  const [fault, setFault] = useState<string>();
  const given = new URLSearchParams(location.search).get("tenant") ?? "";

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [tenant = "", apiKey = ""] = ["tenant", "apiKey"].map((name) => String(form.get(name)).trim());
    // A policy key that is pasted here by mistake must not leave the browser.
    if (!/^spk_[\w-]+$/.test(apiKey))
      return setFault("That is not an API key, so it was not sent. An API key starts with spk_.");
    const session = new Session(tenant.toLowerCase(), apiKey);
    try {
      // "forbidden" proves the key as well: it is valid, and lacks this route's scope.
      await session.call("/policy/versions", { query: { limit: 1 } }).catch(unless("forbidden"));
      session.remember();
      onSignedIn(session);
    } catch (error) {
      const isWrong = hasCode(error, "unauthorized") || hasCode(error, "not_found");
      setFault(isWrong ? "The gateway knows no such tenant and key." : messageOf(error));
    }
  }

  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={submit}>
        <h1 class="brand">
          <Icon name="gate" /> Sallyport
        </h1>
        <p class="muted">Sign in to a tenant on {location.host}.</p>
        <label>
          Tenant
          <input
            name="tenant"
            required
            defaultValue={given}
            autofocus={!given}
            autocomplete="username"
            autocapitalize="none"
            spellcheck={false}
          />
        </label>
        <label>
          API key
          <input
            name="apiKey"
            type="password"
            required
            autofocus={!!given}
            autocomplete="current-password"
            placeholder="spk_…"
          />
        </label>
        {fault && <Notice tone="bad">{fault}</Notice>}
        <button type="submit" class="primary">
          Sign in
        </button>
        <small class="muted">The key is kept for this tab only.</small>
      </form>
    </main>
  );
}
