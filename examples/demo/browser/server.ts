import type { PageConfig } from "../wire.ts";

export const config: PageConfig = JSON.parse(document.body.dataset.config ?? "");

/** Asks the demo's server: a GET, or with a body a POST. */
export async function askServer<Answer>(path: string, body?: object): Promise<Answer> {
  const response = await fetch(
    path,
    body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
  );
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
