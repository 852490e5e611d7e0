import { useState } from "preact/hooks";
import type { Approval } from "../../host/approval-dialog.ts";
import type { Session } from "../session.ts";
import { type Load, useLoad } from "../use-load.ts";

export interface ListedApproval extends Approval {
  subject: string;
  issuer?: string;
  expiresAt: string;
}

interface Page {
  approvals: ListedApproval[];
  cursor?: string;
}

export type Pending = Load<Page> & { showMore(): void };

/** The oldest pending approvals. The shell counts them too, so they are also read, seldom, while nobody `watches`. */
export function usePendingApprovals(session: Session, watches: boolean): Pending {
  const [pages, setPages] = useState(1);
  const pending = useLoad<Page>(
    async (signal) => {
      const all: Page = { approvals: [] };
      for (let read = 0; read < pages && (read === 0 || all.cursor); read++) {
        const page = await session.call<Page>("/approvals", { query: { cursor: all.cursor }, signal });
        all.approvals.push(...page.approvals);
        all.cursor = page.cursor;
      }
      return all;
    },
    [],
    watches ? 2000 : 15_000,
  );
  function showMore(): void {
    setPages(pages + 1);
    pending.refresh();
  }
  return { ...pending, showMore };
}
