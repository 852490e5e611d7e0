import type { DraftChecks } from "./draft-checks.ts";

/** Calls a method of `DraftChecks` in the worker. */
export type Checker = <Method extends keyof DraftChecks>(
  method: Method,
  ...args: Parameters<DraftChecks[Method]>
) => Promise<Awaited<ReturnType<DraftChecks[Method]>>>;

interface TrustedTypes {
  createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string };
}

/** The CSP allows this one policy, once, and it yields this one URL. */
function scriptUrl(): string {
  const url = new URL("checker.js", import.meta.url).href;
  const { trustedTypes } = globalThis as { trustedTypes?: TrustedTypes };
  return trustedTypes?.createPolicy("checker", { createScriptURL: () => url }).createScriptURL(url) ?? url;
}

export function startChecker(): Checker {
  const worker = new Worker(scriptUrl(), { type: "module" });
  const waiting = new Set<(error: Error) => void>();
  let failure: Error | undefined;
  worker.onerror = () => {
    failure = new Error("The policy checker did not load. Reload the console.");
    for (const reject of waiting) reject(failure);
  };
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (failure) return reject(failure);
      const { port1, port2 } = new MessageChannel();
      waiting.add(reject);
      port1.onmessage = ({ data }) => {
        port1.close();
        waiting.delete(reject);
        if ("error" in data) reject(new Error(data.error));
        else resolve(data.result);
      };
      worker.postMessage([method, args], [port2]);
    });
}
