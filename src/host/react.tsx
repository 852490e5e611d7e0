import { type CSSProperties, type ReactElement, useLayoutEffect, useRef, useState } from "react";
import { type BoundOptions, ViewBinding } from "./binding.ts";
import type { View } from "./view.ts";

type WithoutKey<Options> = Options extends unknown ? Omit<Options, "key"> : never;

export type McpAppViewProps = WithoutKey<BoundOptions> & {
  /** The `key` option of `mount`, whose name React reserves. */
  storageKey?: string;
  className?: string;
  style?: CSSProperties;
  /** Receives each view as it is mounted, for its `notify`, `listTools` and `callTool`. */
  onView?(view: View): void;
};

/**
 * Shows the app of a tool that the caller has already resolved to `upstream` and `resourceUri`. Handlers may change on
 * every render. `backend` should not: a new one means a new view.
 */
export function McpAppView({ className, style, storageKey, onView, ...options }: McpAppViewProps): ReactElement {
  const container = useRef<HTMLDivElement>(null);
  const [binding] = useState(() => new ViewBinding());

  // A layout effect is cleaned up while the frame is still in the document, so the app can hear its teardown.
  useLayoutEffect(() => () => void binding.dispose(), [binding]);
  useLayoutEffect(() => {
    if (!container.current) return;
    const shown = binding.view;
    const view = binding.render(container.current, { ...options, key: storageKey } as BoundOptions);
    if (view !== shown) onView?.(view);
  });

  return <div ref={container} className={className} style={style} />;
}
