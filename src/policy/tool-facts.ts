import type { CompiledPolicy } from "./compile.ts";
import { toolPin } from "./pins.ts";

/** A tool as its upstream lists it. Nothing in it is trusted to have the shape that MCP prescribes. */
export interface ToolDefinition {
  name: string;
  annotations?: unknown;
  _meta?: unknown;
}

export interface ToolAnnotations {
  readOnlyHint: boolean;
  destructiveHint: boolean;
  idempotentHint: boolean;
  openWorldHint: boolean;
}

/** All that decisions need of a definition, small enough to cache for every tool of every user. */
export interface ToolFacts {
  name: string;
  /** Undefined where the tool declares none, which means both. */
  visibility: ("model" | "app")[] | undefined;
  annotations: ToolAnnotations;
  /** Present only if this version of the policy pins the tool, so facts must not outlive the version. */
  pin?: string;
}

export async function toolFacts(
  policy: CompiledPolicy,
  upstream: string,
  definition: ToolDefinition,
): Promise<ToolFacts> {
  const { name } = definition;
  const facts: ToolFacts = { name, visibility: readVisibility(definition), annotations: readAnnotations(definition) };
  const rules = policy.upstreams.get(upstream)?.tools.matching(name) ?? [];
  if (rules.some((rule) => rule.source.pin !== undefined)) {
    // A definition that cannot be hashed matches no pin.
    facts.pin = await toolPin(definition).catch(() => undefined);
  }
  return facts;
}

export function readVisibility({ _meta }: ToolDefinition): ToolFacts["visibility"] {
  const declared = field(field(_meta, "ui"), "visibility");
  if (declared === undefined || declared === null) return undefined;
  // A declaration that cannot be read shows the tool to nobody.
  return Array.isArray(declared) ? (["model", "app"] as const).filter((kind) => declared.includes(kind)) : [];
}

/** A hint that is missing or not a boolean takes the specification's default, which is the cautious one. */
export function readAnnotations({ annotations }: ToolDefinition): ToolAnnotations {
  return {
    readOnlyHint: field(annotations, "readOnlyHint") === true,
    destructiveHint: field(annotations, "destructiveHint") !== false,
    idempotentHint: field(annotations, "idempotentHint") === true,
    openWorldHint: field(annotations, "openWorldHint") !== false,
  };
}

function field(value: unknown, key: string): unknown {
  return (value as Record<string, unknown> | null | undefined)?.[key];
}
