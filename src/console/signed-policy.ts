import { type Session, unless } from "./session.ts";

export interface SignedPolicy {
  version: number;
  policy: Record<string, unknown>;
}

export function newestPolicy(session: Session, signal?: AbortSignal): Promise<SignedPolicy | undefined> {
  return session.call<SignedPolicy>("/policy", { signal }).catch(unless("not_found"));
}
