import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../format.ts";
import { ChangeCount, Changes } from "../parts/changes.tsx";
import { Icon } from "../parts/icon.tsx";
import { Notice } from "../parts/notice.tsx";
import { Text } from "../parts/text.tsx";
import { hasCode, type Session } from "../session.ts";
import type { Review } from "./draft.ts";
import { type Signer, signerFrom } from "./signer.ts";

interface PublishProps {
  session: Session;
  review: Review;
  /** Someone else took the version. A new review must follow, since the changes shown are no longer the true ones. */
  onOvertaken(): Promise<void>;
  onPublished(review: Review): void;
  onClose(): void;
}

/** Shows the changes, takes the policy key and publishes. The key is dropped when the dialog closes. */
export function PublishDialog({ session, review, onOvertaken, onPublished, onClose }: PublishProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [signer, setSigner] = useState<Signer>();
  const [fault, setFault] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function takeKey(source: Blob | undefined): Promise<void> {
    setSigner(undefined);
    setFault(undefined);
    if (source) await signerFrom(source, session).then(setSigner, (error: unknown) => setFault(messageOf(error)));
  }

  async function publish(): Promise<void> {
    if (!signer || isBusy) return;
    setBusy(true);
    setFault(undefined);
    try {
      await session.call("/policy", { body: await signer.sign(review.payload) });
      dialog.current?.close();
      onPublished(review);
    } catch (error) {
      if (hasCode(error, "version_not_newer")) await onOvertaken();
      setFault(`Not published. ${messageOf(error)}`);
      setBusy(false);
    }
  }

  return (
    <dialog ref={dialog} aria-labelledby="publish-title" onClose={onClose}>
      <div class="stack">
        <header class="row">
          <h2 id="publish-title" class="grow">
            Publish version {review.version}
          </h2>
          <ChangeCount changes={review.changes} />
        </header>
        {review.overtakenBy !== undefined && (
          <Notice tone="warn" title={`Version ${review.overtakenBy} was published while you were editing`}>
            The changes below are against that version. They include undoing whatever it changed that your draft lacks.
          </Notice>
        )}
        <div class="scrolls">
          <Changes changes={review.changes} />
        </div>
        <div class="key">
          <h3>
            <Icon name="key" /> Policy key
          </h3>
          <p class="muted">It signs here in the browser, and is never sent or stored.</p>
          <div class="row">
            <input
              ref={picker}
              type="file"
              hidden
              onChange={({ currentTarget: input }) => {
                void takeKey(input.files?.[0]);
                input.value = "";
              }}
            />
            <button type="button" onClick={() => picker.current?.click()}>
              Choose key file
            </button>
            {/* A paste is read from the event and never enters the field, where a password manager would offer to save it. */}
            <input
              class="grow"
              aria-label="Paste the private key"
              placeholder="or paste the private JWK here"
              autocomplete="off"
              onBeforeInput={(event) => event.preventDefault()}
              onPaste={(event) => {
                event.preventDefault();
                void takeKey(new Blob([event.clipboardData?.getData("text") ?? ""]));
              }}
            />
          </div>
        </div>
        {signer && !fault && (
          <Notice tone="good">
            Ready to sign with the key <Text>{signer.kid}</Text>
          </Notice>
        )}
        {fault && <Notice tone="bad">{fault}</Notice>}
        <footer class="row">
          <span class="grow" />
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="button" class="primary" disabled={!signer} aria-busy={isBusy} onClick={publish}>
            Sign and publish
          </button>
        </footer>
      </div>
    </dialog>
  );
}
