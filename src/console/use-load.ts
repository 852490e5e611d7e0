import { useRef, useState } from "preact/hooks";
import { GatewayError } from "../host/errors.ts";
import { useWhen } from "./use-when.ts";

export interface Load<Value> {
  value?: Value;
  /** A refresh that fails leaves the last value in place. */
  error?: unknown;
  /** Loads again now, with the last value still showing. */
  refresh(): void;
}

/**
 * Loads a value, and afresh whenever `inputs` change. With `everyMs` it is kept up to date while the tab is visible:
 * one request at a time, each given the value so far.
 */
export function useLoad<Value>(
  load: (signal: AbortSignal, previous: Value | undefined) => Promise<Value>,
  inputs: readonly (string | number | boolean | undefined)[],
  everyMs?: number,
): Load<Value> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<{ key: string; value?: Value; error?: unknown }>({ key });
  const [round, setRound] = useState(0);
  const current = state.key === key ? state : { key };
  const latest = useRef({ load, current });
  latest.current = { load, current };

  useWhen(`${round} ${everyMs} ${key}`, () => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer: number | undefined;
    async function run(): Promise<void> {
      const { value: previous } = latest.current.current;
      const outcome = await latest.current.load(signal, previous).then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ value: previous, error }),
      );
      if (signal.aborted) return;
      setState({ key, ...outcome });
      if (!isLasting(outcome.error)) schedule();
    }
    function schedule(): void {
      if (everyMs === undefined) return;
      timer = setTimeout(() => {
        if (document.hidden) document.addEventListener("visibilitychange", run, { once: true, signal });
        else void run();
      }, everyMs);
    }
    void run();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  });

  return { value: current.value, error: current.error, refresh: () => setRound((count) => count + 1) };
}

/** Asking again would get the same answer. */
function isLasting(error: unknown): boolean {
  return error instanceof GatewayError && error.status < 500 && error.status !== 429;
}
