import { type EffectCallback, useEffect, useRef } from "preact/hooks";

/** Runs an effect at first and whenever `trigger` changes. Unlike with `useEffect`, what it reads is no trigger. */
export function useWhen(trigger: unknown, effect: EffectCallback): void {
  // biome-ignore lint/correctness/useExhaustiveDependencies: see above.
  useEffect(effect, [trigger]);
}

/** Runs an effect each time a page that keeps its state is shown again. */
export function useOnReturn(active: boolean, effect: () => void): void {
  const hasLeft = useRef(false);
  useWhen(active, () => {
    if (active && hasLeft.current) effect();
    hasLeft.current ||= !active;
  });
}
