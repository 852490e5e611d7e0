import { isYamlFile } from "../documents/document.ts";
import { isLocal } from "../http.ts";

export const SCHEMA_FILE = "policy.schema.json";

const NOTES = {
  top: "What is not listed here is denied. The command fills in the tenant and the version.",
  hostOrigins: "The pages that may embed apps and call the gateway.",
  upstreams: "MCP servers and their tools. To add one: sallyport policy draft <url>",
  apps: "What each app may load and call.",
};

/** For an `init` without --host-origin. The gateway's own origin is for the console's playground. */
export function defaultHostOrigins(gateway: URL): string[] {
  return [isLocal(gateway) ? "http://localhost:*" : gateway.origin];
}

/** A policy that allows nothing yet. */
export function starterPolicy(file: string, hostOrigins: string[]): string {
  const origins = `[${hostOrigins.map((origin) => JSON.stringify(origin)).join(", ")}]`;
  if (isYamlFile(file)) {
    return `# yaml-language-server: $schema=./${SCHEMA_FILE}
# ${NOTES.top}

# ${NOTES.hostOrigins}
hostOrigins: ${origins}

# ${NOTES.upstreams}
upstreams: {}

# ${NOTES.apps}
apps: {}
`;
  }
  return `// ${NOTES.top}
{
  "$schema": "./${SCHEMA_FILE}",

  // ${NOTES.hostOrigins}
  "hostOrigins": ${origins},

  // ${NOTES.upstreams}
  "upstreams": {},

  // ${NOTES.apps}
  "apps": {}
}
`;
}
