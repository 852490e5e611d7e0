import type { DeploymentJson } from "../../policy/deployment.ts";
import { formatJson } from "../../policy/text/format-json.ts";
import { messageOf } from "../format.ts";
import type { Edit } from "../page.ts";
import type { Session } from "../session.ts";
import { newestPolicy, type SignedPolicy } from "../signed-policy.ts";
import { startChecker } from "./checker-client.ts";
import { CodeView } from "./code-view.ts";
import type { Verdict } from "./draft-checks.ts";

const TYPING_PAUSE_MS = 120;

/** What is about to be signed, and how it differs from the policy that it will replace. */
export interface Review {
  text: string;
  payload: object;
  version: number;
  changes: Extract<Verdict, { ok: true }>["changes"];
  /** Set if that policy is not the one that the draft started from. */
  overtakenBy: number | undefined;
}

/** The policy being edited: its text, the published version that it started from, and the latest verdict on it. */
export class Draft {
  readonly code: CodeView;
  verdict: Verdict | undefined;
  /** The published version that the text started from. 0 before the first. */
  basedOn = 0;
  /** The newest published version that is known, which `verdict` compares with. */
  published: SignedPolicy | undefined;
  readonly #session: Session;
  readonly #checker = startChecker();
  readonly #onChange: () => void;
  #deployment: DeploymentJson | undefined;
  #cleanText = "";
  #timer: number | undefined;
  #isChecking = false;
  #revision = 0;

  constructor(session: Session, onChange: () => void) {
    this.#session = session;
    this.#onChange = onChange;
    this.code = new CodeView({
      onChange: () => this.#checkSoon(),
      complete: (text, offset) => this.#checker("complete", text, offset),
    });
  }

  get isEdited(): boolean {
    return this.code.text !== this.#cleanText;
  }

  /** Reads the newest policy. A draft without edits follows it. */
  async refresh(): Promise<void> {
    const isFirst = !this.#deployment;
    const [published, deployment] = await Promise.all([
      newestPolicy(this.#session),
      this.#deployment ?? fetch("/v1/deployment").then((response) => response.json() as Promise<DeploymentJson>),
    ]);
    if (!isFirst && published?.version === this.published?.version) return;
    const follows = !this.isEdited;
    this.#deployment = deployment;
    this.#compareWith(published);
    if (follows) this.#startOver((text) => (isFirst ? this.code.open(text) : this.code.setText(text)));
  }

  /** Goes back to the newest published policy. */
  discard(): void {
    this.#startOver((text) => this.code.setText(text));
  }

  async apply(edit: Edit): Promise<void> {
    if ("amend" in edit) return this.code.setText(await this.#checker("amend", this.code.text, edit.amend));
    const { policy } = await this.#session.call<SignedPolicy>(`/policy/versions/${edit.restore}`);
    this.code.setText(textOf(policy));
  }

  /** Judges the text against the policy that is in force now. Gives nothing if it is invalid. */
  async review(): Promise<Review | undefined> {
    await this.refresh();
    const { text } = this.code;
    const newest = this.published?.version ?? 0;
    const { verdict, payload } = await this.#checker("review", text);
    if (!verdict.ok || !payload) return undefined;
    const overtakenBy = newest === this.basedOn ? undefined : newest;
    return { text, payload, version: newest + 1, changes: verdict.changes, overtakenBy };
  }

  /** The text stays as it was written, comments and all, and counts as unedited. */
  markPublished({ text, payload, version }: Review): void {
    [this.#cleanText, this.basedOn] = [text, version];
    this.#compareWith({ version, policy: { ...payload } });
  }

  #startOver(show: (text: string) => void): void {
    const starter = { tenant: this.#session.tenant, hostOrigins: [], upstreams: {}, apps: {} };
    this.#cleanText = textOf(this.published?.policy ?? starter);
    this.basedOn = this.published?.version ?? 0;
    show(this.#cleanText);
    this.#onChange();
  }

  #compareWith(published: SignedPolicy | undefined): void {
    this.published = published;
    const deployment = this.#deployment as DeploymentJson;
    // Not awaited, so the text shows while the worker is still loading. If it fails, so does the check that follows.
    this.#checker("setBasis", { tenant: this.#session.tenant, deployment, published }).catch(() => {});
    this.#checkSoon(0);
  }

  #checkSoon(delayMs = TYPING_PAUSE_MS): void {
    this.#revision++;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(), delayMs);
  }

  /** One check at a time: on a large policy they would otherwise queue up behind a fast typist. */
  async #check(): Promise<void> {
    if (this.#isChecking) return;
    const revision = this.#revision;
    this.#isChecking = true;
    const verdict = await this.#checker("check", this.code.text).catch(
      (error: unknown): Verdict => ({ ok: false, faults: [{ offset: 0, message: messageOf(error) }], count: 1 }),
    );
    this.#isChecking = false;
    if (revision !== this.#revision) return this.#checkSoon(0);
    this.verdict = verdict;
    this.code.showFaults(verdict.ok ? [] : verdict.faults);
    this.#onChange();
  }
}

/** A policy as text to edit. Its version is left out, since publishing picks the next. */
function textOf({ version: _, ...policy }: Record<string, unknown>): string {
  return `${formatJson(policy)}\n`;
}
