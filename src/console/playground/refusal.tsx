import type { JSX } from "preact";
import { RequestError } from "../../host/index.ts";
import type { Explanation } from "../../policy/explain.ts";
import type { Circumstances } from "../../policy/reasons.ts";
import { messageOf } from "../format.ts";
import type { Edit } from "../page.ts";
import { Notice } from "../parts/notice.tsx";
import { Remedy } from "../parts/remedy.tsx";
import { Text } from "../parts/text.tsx";
import { href } from "../route.ts";

interface RefusalProps {
  error: unknown;
  explanation: Explanation | undefined;
  about: Circumstances;
  edit(edit: Edit): void;
}

/** Why a call got no result. An upstream can imitate a refusal, so advice comes only from the gateway's explanation. */
export function Refusal({ error, explanation, about, edit }: RefusalProps): JSX.Element {
  const denial = explanation?.decision === "deny" ? explanation : undefined;
  const reason = denial?.reason ?? (error instanceof RequestError ? error.reason : undefined);
  return (
    <section class="card stack" aria-label="Refusal">
      <Notice tone="bad" title={denial ? "The policy refused this call" : "The call failed"}>
        <Text>{messageOf(error)}</Text>{" "}
        {reason && (
          <code>
            <Text>{reason}</Text>
          </code>
        )}
      </Notice>
      {denial?.rules.map(
        ({ pattern, when, result }) =>
          when && (
            <p key={pattern}>
              <code>
                <Text>{when}</Text>
              </code>{" "}
              <span class={`badge ${result === true ? "good" : "bad"}`}>
                <Text>{String(result ?? "not reached")}</Text>
              </span>
            </p>
          ),
      )}
      {denial && <Remedy refusal={{ ...about, reason: denial.reason, advice: denial.advice }} edit={edit} />}
      {!denial && reason && (
        <a href={href("activity", { upstream: about.upstream, tool: about.tool })}>See what the trail recorded</a>
      )}
    </section>
  );
}
