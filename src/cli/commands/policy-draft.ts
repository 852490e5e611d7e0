import { existsSync } from "node:fs";
import type { PolicyInput } from "../../policy/schema.ts";
import { urlFault } from "../../policy/url-guard.ts";
import { parseDocument } from "../documents/document.ts";
import { type Merged, type MergeOptions, mergeOffer, unusedName } from "../draft/merge.ts";
import { surveyServer } from "../draft/survey.ts";
import { Failure } from "../failure.ts";
import { type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { PolicyFile } from "../project/policy-file.ts";
import { starterPolicy } from "../project/starter.ts";
import { count, type Line, remark, report } from "../terminal.ts";

const MOST_LISTED = 30;

interface DraftOptions extends GlobalOptions, MergeOptions {
  name?: string;
  transport?: "http" | "sse";
  secret?: string;
  dryRun?: boolean;
}

export async function draft(options: DraftOptions, address: string, file: string | undefined): Promise<void> {
  if (!/^https?:\/\//i.test(address))
    throw new Failure("usage", "Give the server's whole URL, such as http://localhost:3001/mcp.");
  const fault = urlFault(address);
  if (fault) throw new Failure("usage", `The server's URL ${fault}.`);
  const url = new URL(address);
  const environment = await loadEnvironment(options);
  const path = file ?? environment.policyFile;
  const policyFile = existsSync(path)
    ? await PolicyFile.read(environment, path)
    : new PolicyFile(await parseDocument(path, starterPolicy(path, [])), environment);
  const target = policyFile.offlineTarget();
  policyFile.check(target);

  const policy = structuredClone(policyFile.value) as PolicyInput;
  const upstreams = new Map(Object.entries(policy.upstreams ?? {}));
  const knownName = options.name ?? [...upstreams].find(([, known]) => new URL(known.url).href === url.href)?.[0];
  const known = upstreams.get(knownName ?? "");
  if (known && new URL(known.url).href !== url.href) {
    throw new Failure("usage", `The upstream "${knownName}" is at ${known.url}. Choose another --name.`);
  }

  const transport = options.transport ?? known?.transport ?? "http";
  const token = process.env.SALLYPORT_UPSTREAM_TOKEN?.trim();
  const header =
    known?.auth?.type === "header" ? { [known.auth.name]: `${token}` } : { authorization: `Bearer ${token}` };
  const survey = await surveyServer({ url, transport, headers: token ? header : {} });

  const name = knownName ?? unusedName(upstreams, survey.serverName.replace(/\(.*|\b(mcp|server|app)s?\b/gi, ""));
  const upstream = {
    ...(known ?? { url: url.href }),
    ...(options.transport && { transport }),
    ...(options.secret && { auth: { type: "bearer" as const, secret: options.secret } }),
  };
  policy.upstreams = { ...policy.upstreams, [name]: upstream };
  const merged = await mergeOffer(policy, name, survey, options);
  if (token && !upstream.auth)
    merged.notes.push('The gateway will need a credential too: see --secret, or set "auth".');
  refuseIfInvalid(() => policyFile.check(target, policy));

  const next = policyFile.unexpanded(policy);
  const summary = describe(name, merged, options);
  if (options.dryRun && !options.json) {
    process.stdout.write(policyFile.document.render(next));
    return remark(...summary);
  }
  if (!options.dryRun) policyFile.document.save(next);
  report(options, { file: path, upstream: name, ...merged }, [
    ...summary,
    `Review ${path}, then: sallyport policy push`,
  ]);
}

/** The faults are in text that the file does not hold yet, so their lines would mislead. */
function refuseIfInvalid(check: () => void): void {
  try {
    check();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const faults = error.lines.map((line) => line.replace(/^.*?:\d+:\d+: /, "  "));
    const hint = "For a server with thousands of tools, use --no-pins, or cover most of them with a pattern first.";
    throw new Failure("rejected", [
      "Nothing was written, as the draft would be invalid:",
      ...faults,
      ...(/KiB/.test(error.message) ? [hint] : []),
    ]);
  }
}

function describe(name: string, { tools, apps, changed, notes }: Merged, { repin }: DraftOptions): Line[] {
  const some = (lines: string[]): string[] =>
    lines.length > MOST_LISTED ? [...lines.slice(0, MOST_LISTED), `  … and ${lines.length - MOST_LISTED} more`] : lines;
  const outcome = repin ? "has a new pin" : "no longer matches its pin. Review it, then draft again with --repin";
  return [
    `Added ${count(tools.length, "tool")} and ${count(apps.length, "app")} for the upstream "${name}".`,
    ...some(
      tools.map((tool) => `  tool ${tool.name}${tool.approval ? " (needs approval: not marked read-only)" : ""}`),
    ),
    ...some(apps.map((app) => `  app  ${app}`)),
    ...some(changed.map((item) => `${item} ${outcome}.`)).map((text): Line => ({ color: "yellow", text })),
    ...some(notes),
  ];
}
