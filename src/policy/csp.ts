import { covers, formatSource, overlap, parseSource, type Source } from "./source.ts";

export const CSP_LISTS = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"] as const;
export type CspList = (typeof CSP_LISTS)[number];

/** The domains of an MCP App's `_meta.ui.csp`. */
export type Csp = { [List in CspList]?: readonly string[] | undefined };

/** Per list, in a policy and in a declaration. It keeps the loader's URL and headers within browsers' limits. */
export const MAX_CSP_SOURCES = 32;

/** What an entry under `apps` says about the CSP. */
export interface CspRules {
  csp: Csp;
  cspFromPolicy: boolean;
}

export interface CspGrant {
  /** In one canonical form, so that equal grants hash to the same origin. */
  granted: Csp;
  /** Declared sources that were not granted in full. */
  refused: { list: CspList; source: string }[];
  /** Lists that were read only as far as `MAX_CSP_SOURCES`. */
  tooLong: CspList[];
}

/** Apps also declare bare hostnames, which a browser reads as https on an https page. */
export function parseCspSource(text: string): Source | undefined {
  const source = parseSource(text.includes("://") ? text : `https://${text}`);
  return source && /^(http|ws)s?$/.test(source.scheme) && source.host !== "*" ? source : undefined;
}

/**
 * What the app declares and the policy also allows. `declared` is untrusted. Every granted source lies within one of
 * the policy's, so what was checked of those at upload holds for it too.
 */
export function effectiveCsp(rules: CspRules, declared: unknown): CspGrant {
  const result: CspGrant = { granted: {}, refused: [], tooLong: [] };
  for (const list of CSP_LISTS) {
    const allowed = (rules.csp[list] ?? []).flatMap((text) => parseCspSource(text) ?? []);
    const granted = rules.cspFromPolicy ? [...allowed] : [];
    const wanted = declaredSources(declared, list);
    if (wanted.length > MAX_CSP_SOURCES) result.tooLong.push(list);
    for (const text of wanted.slice(0, MAX_CSP_SOURCES)) {
      const source = parseCspSource(text);
      if (source) granted.push(...allowed.flatMap((limit) => overlap(limit, source) ?? []));
      if (!source || !allowed.some((limit) => covers(limit, source))) result.refused.push({ list, source: text });
    }
    if (granted.length > 0) result.granted[list] = canonical(granted);
  }
  return result;
}

/** Whether the effective CSP is known before the app's declaration is. */
export function isCspFixed(rules: CspRules): boolean {
  return rules.cspFromPolicy || CSP_LISTS.every((list) => !rules.csp[list]?.length);
}

function declaredSources(declared: unknown, list: CspList): string[] {
  const sources = (declared as Record<string, unknown> | null | undefined)?.[list];
  return Array.isArray(sources) ? sources.filter((text) => typeof text === "string") : [];
}

function canonical(sources: Source[]): string[] {
  const distinct = [...new Map(sources.map((source) => [formatSource(source), source]))];
  return distinct
    .filter(([, source]) => !distinct.some(([, other]) => other !== source && covers(other, source)))
    .map(([text]) => text)
    .sort()
    .slice(0, MAX_CSP_SOURCES);
}
