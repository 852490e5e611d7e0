import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { revealed } from "../../host/readable.ts";
import { plural } from "../format.ts";

/** Laying out megabytes of text would stall the page. */
const BLOCK_CHARACTERS = 50_000;

/** Text that someone else chose. It can neither hide characters nor reorder what stands around it. */
export function Text({ children }: { children: string | undefined }): JSX.Element {
  return <bdi>{legible(children ?? "")}</bdi>;
}

/** The same for text of many lines, which scrolls by keyboard too. */
export function TextBlock({ children, label }: { children: string; label: string }): JSX.Element {
  const [shown, setShown] = useState(BLOCK_CHARACTERS);
  return (
    <>
      <section class="block" tabindex={0} aria-label={label}>
        <pre dir="ltr">{legible(children.slice(0, shown))}</pre>
      </section>
      {children.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown * 4)}>
          Show more ({plural(children.length - shown, "character")} left)
        </button>
      )}
    </>
  );
}

/** Tabs and line ends hide nothing, and tools' output is full of them. */
function legible(text: string): string {
  return text.replace(/[^\t\r\n]+|\r(?!\n)/g, revealed);
}
