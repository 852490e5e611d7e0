import type { Amendment } from "./editor/amendment.ts";
import type { Params } from "./route.ts";
import type { Session } from "./session.ts";
import type { Theme } from "./theme.ts";

/** A change to the editor's draft that another page asks for. */
export type Edit = { amend: Amendment } | { restore: number };

/** What the shell gives each page. */
export interface PageProps {
  session: Session;
  params: Params;
  theme: Theme;
  /** False while a page that keeps its state is hidden behind another. */
  active: boolean;
  /** The change that another page last asked for. It travels in memory, so that no link can prepare one. */
  requestedEdit: Edit | undefined;
  /** Opens the editor and makes this change to its draft. */
  edit(edit: Edit): void;
}
