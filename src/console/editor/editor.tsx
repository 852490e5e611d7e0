import type { JSX, TargetedEvent } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { MAX_TEXT_BYTES } from "../../policy/text/read.ts";
import { messageOf } from "../format.ts";
import type { Edit, PageProps } from "../page.ts";
import { Heading } from "../parts/heading.tsx";
import { Failure, Loading, Notice } from "../parts/notice.tsx";
import { Text } from "../parts/text.tsx";
import { href } from "../route.ts";
import { hasCode, unless } from "../session.ts";
import { useLoad } from "../use-load.ts";
import { useOnReturn, useWhen } from "../use-when.ts";
import { Draft, type Review } from "./draft.ts";
import { Findings } from "./findings.tsx";
import { PublishDialog } from "./publish-dialog.tsx";
import { syntaxOf } from "./syntax-of.ts";

export function Editor({ session, active, requestedEdit }: PageProps): JSX.Element {
  const [, redraw] = useState<object>();
  const [draft] = useState(() => new Draft(session, () => redraw({})));
  const [review, setReview] = useState<Review>();
  const [fault, setFault] = useState<string>();
  const [justPublished, setJustPublished] = useState<number>();
  const applied = useRef<Edit>(undefined);
  const picker = useRef<HTMLInputElement>(null);

  async function attempt(work: () => Promise<unknown>): Promise<void> {
    setFault(undefined);
    await work().catch((error: unknown) => setFault(messageOf(error)));
  }

  const opened = useLoad(async (signal) => {
    // Reading the keys takes the scope that publishing takes.
    const [keys] = await Promise.all([
      session.call("/policy-keys", { signal }).catch(unless("forbidden")),
      draft.refresh(),
    ]);
    return { mayPublish: keys !== undefined };
  }, []);
  // After the load, so that the edit is made to the newest policy and in a field that is on screen.
  useWhen(opened.value, () => {
    if (!opened.value || !requestedEdit || requestedEdit === applied.current) return;
    applied.current = requestedEdit;
    void attempt(() => draft.apply(requestedEdit));
  });
  useOnReturn(active, opened.refresh);
  useWhen(active, () => setReview(undefined));
  useEffect(() => {
    addEventListener("beforeunload", (event) => draft.isEdited && event.preventDefault());
  }, [draft]);

  async function openFile({ currentTarget: input }: TargetedEvent<HTMLInputElement>): Promise<void> {
    const [file] = input.files ?? [];
    input.value = "";
    if (!file) return;
    if (file.size > MAX_TEXT_BYTES) throw new Error(`${file.name} is larger than the limit of 4 MiB.`);
    draft.code.setText(await textOf(file));
  }

  function download(): void {
    const { text } = draft.code;
    const link = document.createElement("a");
    link.download = `policy.${syntaxOf(text).toLowerCase()}`;
    link.href = URL.createObjectURL(new Blob([text]));
    link.click();
    URL.revokeObjectURL(link.href);
  }

  const startReview = (): Promise<void> => attempt(async () => setReview(await draft.review()));
  function finish(published: Review): void {
    setReview(undefined);
    setJustPublished(published.version);
    draft.markPublished(published);
  }

  if (hasCode(opened.error, "forbidden")) return <Failure of={opened} scope="policy" />;
  if (!opened.value) return opened.error ? <Failure of={opened} scope="policy" /> : <Loading />;
  const { mayPublish } = opened.value;
  const { verdict, basedOn, isEdited } = draft;
  const isPublishable = verdict?.ok && (verdict.changes.length > 0 || !draft.published);
  return (
    <div class="stack editor">
      <Heading
        title="Editor"
        about={`${basedOn ? `A draft from version ${basedOn}` : "The first policy"}. Write JSON with comments, or YAML.`}
      >
        <input
          ref={picker}
          type="file"
          hidden
          accept=".json,.jsonc,.yaml,.yml"
          onChange={(event) => attempt(() => openFile(event))}
        />
        <button type="button" onClick={() => picker.current?.click()}>
          Open file
        </button>
        <button type="button" onClick={download}>
          Download
        </button>
        <button type="button" disabled={!isEdited} onClick={() => draft.discard()}>
          Discard
        </button>
        <button type="button" class="primary" disabled={!mayPublish || !isPublishable} onClick={startReview}>
          Review and sign
        </button>
      </Heading>
      <Failure of={opened} scope="policy" />
      {!mayPublish && (
        <Notice tone="info">
          This API key lacks the “policy” scope. You can edit and download a draft, but not publish it.
        </Notice>
      )}
      {fault && (
        <Notice tone="bad">
          <Text>{fault}</Text>
        </Notice>
      )}
      {justPublished === basedOn && !isEdited && (
        <Notice tone="good">
          Published <a href={href("history", { version: String(basedOn) })}>version {basedOn}</a>. It holds everywhere
          within 10 seconds.
        </Notice>
      )}
      <div class="panes">
        <div
          class="card code"
          ref={(parent) => void (parent && !parent.firstChild && parent.append(draft.code.element))}
        />
        <Findings draft={draft} />
      </div>
      {review && (
        <PublishDialog
          session={session}
          review={review}
          onOvertaken={startReview}
          onPublished={finish}
          onClose={() => setReview(undefined)}
        />
      )}
    </div>
  );
}

/** Unlike `file.text()`, this honours a UTF-16 byte order mark, as the command does. */
function textOf(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}
