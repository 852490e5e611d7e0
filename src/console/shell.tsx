import type { ComponentType, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Activity } from "./activity/activity.tsx";
import { Approvals } from "./approvals/approvals.tsx";
import { usePendingApprovals } from "./approvals/use-pending.ts";
import { History } from "./history/history.tsx";
import type { Edit, PageProps } from "./page.ts";
import { Icon } from "./parts/icon.tsx";
import { Loading, Notice } from "./parts/notice.tsx";
import { go, href, useRoute } from "./route.ts";
import type { Session } from "./session.ts";
import type { Theme } from "./theme.ts";
import { useLoad } from "./use-load.ts";
import { useWhen } from "./use-when.ts";

const TITLES = {
  activity: "Activity",
  approvals: "Approvals",
  history: "History",
  editor: "Editor",
  playground: "Playground",
};
type PageName = keyof typeof TITLES;

const loadEditor = async () => (await import("./editor/editor.tsx")).Editor;
const loadPlayground = async () => (await import("./playground/playground.tsx")).Playground;

interface ShellProps {
  session: Session;
  theme: Theme;
  toggleTheme(): void;
}

export function Shell({ session, theme, toggleTheme }: ShellProps): JSX.Element {
  const route = useRoute();
  const page = Object.hasOwn(TITLES, route.page) ? (route.page as PageName) : "activity";
  const [requestedEdit, setRequestedEdit] = useState<Edit>();
  const pending = usePendingApprovals(session, page === "approvals");
  const waiting = pending.value?.approvals.length ?? 0;
  const main = useRef<HTMLElement>(null);

  useWhen(page, () => {
    document.title = `${TITLES[page]} · ${session.tenant} · Sallyport`;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  });

  function edit(next: Edit): void {
    setRequestedEdit(next);
    go("editor");
  }
  const props = { session, params: route.params, theme, requestedEdit, edit, active: true };

  return (
    <div class="shell">
      <header class="sidebar">
        <div class="identity">
          <span class="brand">
            <Icon name="gate" /> Sallyport
          </span>
          <span class="tenant" title="Tenant">
            {session.tenant}
          </span>
        </div>
        <nav aria-label="Pages">
          {(Object.keys(TITLES) as PageName[]).map((name) => (
            <a key={name} href={href(name)} aria-current={name === page ? "page" : undefined}>
              <Icon name={name} />
              {TITLES[name]}
              {name === "approvals" && waiting > 0 && (
                <span class="count">
                  {waiting}
                  {pending.value?.cursor && "+"}
                </span>
              )}
            </a>
          ))}
        </nav>
        <div class="account">
          <button type="button" class="quiet" onClick={toggleTheme}>
            <Icon name="theme" />
            <span>{theme === "dark" ? "Light theme" : "Dark theme"}</span>
          </button>
          <button type="button" class="quiet" onClick={() => session.end()}>
            <Icon name="leave" />
            <span>Sign out</span>
          </button>
        </div>
      </header>
      <main ref={main} tabindex={-1}>
        {page === "activity" && <Activity {...props} />}
        {page === "approvals" && <Approvals session={session} pending={pending} />}
        {page === "history" && <History {...props} />}
        <LastingPage load={loadEditor} {...props} active={page === "editor"} />
        <LastingPage load={loadPlayground} {...props} active={page === "playground"} />
      </main>
    </div>
  );
}

/** A page whose code loads on the first visit, and which then stays, so that a draft or a running app is not lost. */
function LastingPage({ load, ...props }: PageProps & { load(): Promise<ComponentType<PageProps>> }): JSX.Element {
  const visited = useRef(false);
  visited.current ||= props.active;
  const { value: Page, error } = useLoad(async () => (visited.current ? load() : undefined), [visited.current]);
  const placeholder = error ? (
    <Notice tone="bad" title="This page did not load">
      The gateway is unreachable or has been updated. Reload the console.
    </Notice>
  ) : (
    visited.current && <Loading />
  );
  return <div hidden={!props.active}>{Page ? <Page {...props} /> : placeholder}</div>;
}
