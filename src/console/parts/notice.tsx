import type { ComponentChildren, JSX } from "preact";
import { messageOf } from "../format.ts";
import { hasCode } from "../session.ts";
import type { Load } from "../use-load.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Text } from "./text.tsx";

interface NoticeProps {
  tone: "good" | "warn" | "bad" | "info";
  title?: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {title && <strong>{title}</strong>}
      {children && <div>{children}</div>}
    </div>
  );
}

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty" role="status">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      <p>{props.children}</p>
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

/** Says why a load failed, if it did. `scope` is the one that its routes need. */
export function Failure({ of: load, scope }: { of: Load<unknown>; scope: string }): JSX.Element | null {
  const { error, refresh } = load;
  if (!error) return null;
  if (hasCode(error, "forbidden")) {
    return (
      <Empty icon="key" title={`This page needs the “${scope}” scope`}>
        The API key that you signed in with does not have it. Sign in with one that does;{" "}
        <code>sallyport key create</code> makes one.
      </Empty>
    );
  }
  if (hasCode(error, "unauthorized")) {
    return (
      <Notice tone="bad" title="The API key is no longer valid">
        It has been revoked, or its tenant deleted. Sign out, then sign in with another key.
      </Notice>
    );
  }
  return (
    <Notice tone="bad">
      <Text>{messageOf(error)}</Text>{" "}
      <button type="button" class="link" onClick={refresh}>
        Try again
      </button>
    </Notice>
  );
}
