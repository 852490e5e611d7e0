import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import * as z from "zod";
import type { SendRequest } from "../../host/backend.ts";
import { Failure } from "../failure.ts";
import { packageVersion } from "../package-root.ts";
import { type Offer, readOffer } from "./offer.ts";

const REQUEST = { timeout: 30_000 };

/** A pin covers every field of a definition, and the SDK's own schemas drop those that they do not know. */
const asSent = z.looseObject({});

/** What a live server offers. None of it is trusted. */
export interface Survey extends Offer {
  serverName: string;
}

export interface SurveyTarget {
  url: URL;
  transport: "http" | "sse";
  headers: Record<string, string>;
}

/** Connects straight to a server, in whichever protocol era it speaks. It calls no tool. */
export async function surveyServer({ url, transport, headers }: SurveyTarget): Promise<Survey> {
  const client = new Client(
    { name: "sallyport", version: packageVersion },
    {
      capabilities: { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } },
      versionNegotiation: { mode: transport === "sse" ? "legacy" : "auto" },
    },
  );
  // A redirect could take the credential elsewhere.
  const options = { requestInit: { headers, redirect: "error" as const } };
  const connection =
    transport === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  try {
    await client.connect(connection, REQUEST);
    const capabilities = client.getServerCapabilities() ?? {};
    const request: SendRequest = (method, params) => client.request({ method, params }, asSent, REQUEST);
    const offer = await readOffer(request, capabilities);
    if (capabilities.prompts) offer.notes.push("Its prompts were not added.");
    return { ...offer, serverName: client.getServerVersion()?.name ?? "" };
  } catch (error) {
    const { message, cause } = error as Error;
    const reason = `${message.slice(0, 300)}${cause instanceof Error && cause.message ? ` (${cause.message})` : ""}`;
    throw new Failure("unavailable", [
      `Cannot read the MCP server at ${url.href}: ${reason}`,
      "If it needs a token, set SALLYPORT_UPSTREAM_TOKEN. If it speaks HTTP+SSE, add --transport sse.",
    ]);
  } finally {
    // The session would expire by itself, so a server that cannot end it is no fault.
    if ("terminateSession" in connection) await connection.terminateSession().catch(() => {});
    await client.close();
  }
}
