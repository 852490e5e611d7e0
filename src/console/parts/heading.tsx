import type { ComponentChildren, JSX } from "preact";

interface HeadingProps {
  title: string;
  about: ComponentChildren;
  /** The page's main controls. */
  children?: ComponentChildren;
}

export function Heading({ title, about, children }: HeadingProps): JSX.Element {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        <p class="muted">{about}</p>
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}
