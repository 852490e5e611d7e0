import type { A2uiMessage } from "@a2ui/web_core/v0_9";
import { type CatalogOptions, mcpAppCatalog } from "../../../src/host/a2ui/index.ts";
import { showFault } from "../../demo/browser/decisions.ts";
import { askServer, config } from "../../demo/browser/server.ts";
import { backend, reportDecisions, stage } from "../../demo/browser/shell.ts";
import { renderSurfaces } from "../../demo/browser/surfaces.ts";
import "./host.css";

/** An A2UI host for this page's agent. The function it returns has the agent draw its surface afresh. */
export function hostAgent(options: Pick<CatalogOptions, "app" | "functions" | "onActivity"> = {}): () => Promise<void> {
  const catalog = mcpAppCatalog({ backend, ...reportDecisions, ...options });

  // One turn at a time, so that a slow answer cannot land on top of a later one.
  let turns = Promise.resolve();
  const turn = (route: string, body?: object): Promise<void> => {
    turns = turns
      .then(async () => show(await askServer<A2uiMessage[]>(`/${config.example}/${route}`, body)))
      .catch(showFault);
    return turns;
  };
  const show = renderSurfaces(stage, catalog, (action) => turn("action", action));
  return () => turn("surface");
}
