import { asTenant, segment } from "../gateway-client.ts";
import type { GlobalOptions } from "../project/environment.ts";
import { report, table } from "../terminal.ts";

const PREVIEW_LENGTH = 80;

interface Approval {
  id: string;
  status: string;
  subject: string;
  upstream: string;
  tool: string;
  app?: string;
  argumentsJson: string;
  expiresAt: string;
}

export async function list(options: GlobalOptions): Promise<void> {
  const approvals = await (await asTenant(options)).list<Approval>("/approvals", "approvals");
  const rows = approvals.map(({ id, subject, upstream, tool, argumentsJson: args }) => [
    id,
    subject,
    `${upstream}/${tool}`,
    args.length > PREVIEW_LENGTH ? `${args.slice(0, PREVIEW_LENGTH)}… (see approvals show)` : args,
  ]);
  report(options, { approvals }, table(["ID", "USER", "TOOL", "ARGUMENTS"], rows));
}

export async function show(options: GlobalOptions, id: string): Promise<void> {
  const approval = await (await asTenant(options)).send<Approval>("GET", `/approvals${segment(id)}`);
  report(options, approval, [
    `Status     ${approval.status}, until ${approval.expiresAt}`,
    `User       ${approval.subject}${approval.app ? `, in the app ${approval.app}` : ""}`,
    `Tool       ${approval.upstream}/${approval.tool}`,
    `Arguments  ${approval.argumentsJson}`,
  ]);
}

export const approve = (options: GlobalOptions, id: string): Promise<void> => answer(options, id, true);
export const deny = (options: GlobalOptions, id: string): Promise<void> => answer(options, id, false);

async function answer(options: GlobalOptions, id: string, approved: boolean): Promise<void> {
  const result = await (await asTenant(options)).send("POST", `/approvals${segment(id)}`, { body: { approved } });
  report(options, result, [approved ? "Approved. The same call can now run, once." : "Denied."]);
}
