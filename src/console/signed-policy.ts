import { type Session, unless } from "./session.ts";

export interface SignedPolicy {
  version: number;
  policy: Record<string, unknown>;
}

export async function newestPolicy(session: Session, signal?: AbortSignal): Promise<SignedPolicy | undefined> {
  const found = await session.call<SignedPolicy>("/policy", { signal }).catch(unless("not_found"));
  // Without the JWS, which is the same policy again.
  return found && { version: found.version, policy: found.policy };
}
