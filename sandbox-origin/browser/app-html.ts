import { htmlPin } from "../../src/policy/pins.ts";
import type { Diagnostic, PublicEntry } from "../protocol.ts";
import { fatal, pinDiagnostic } from "./diagnostics.ts";

const MAX_HTML_BYTES = 16 * 2 ** 20;

/**
 * What a host sent as an app's HTML, if the entry lets it run. The loader gets a Blob, which crosses between processes
 * as a handle where a string is copied at each hop.
 */
export async function admittedHtml(entry: PublicEntry, html: unknown): Promise<Blob | Diagnostic> {
  if (typeof html !== "string" && !(html instanceof Blob)) return fatal("invalid_resource", "The host sent no HTML.");
  const bytes = new Blob([typeof html === "string" ? html.slice(0, MAX_HTML_BYTES + 1) : html]);
  if (bytes.size > MAX_HTML_BYTES) return fatal("html_too_large", "The app's HTML exceeds 16 MiB.");
  if (entry.pins.length === 0) return bytes;

  const text =
    typeof html === "string" ? html : new TextDecoder("utf-8", { ignoreBOM: true }).decode(await html.arrayBuffer());
  const pin = await htmlPin(text);
  // What runs is the text that was hashed: the host's Blob may stand for a file, which can change.
  return entry.pins.includes(pin) ? new Blob([text]) : pinDiagnostic(entry, pin);
}
