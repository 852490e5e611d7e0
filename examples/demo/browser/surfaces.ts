import { A2uiSurface, type LitComponentApi } from "@a2ui/lit/v0_9";
import { type A2uiMessage, type ActionListener, type Catalog, MessageProcessor } from "@a2ui/web_core/v0_9";

/** Returns a function that renders A2UI messages in `container`. A new surface takes the place of the last. */
export function renderSurfaces(
  container: Element,
  catalog: Catalog<LitComponentApi>,
  onAction: ActionListener,
): (messages: A2uiMessage[]) => void {
  const processor = new MessageProcessor<LitComponentApi>([catalog], onAction);
  processor.onSurfaceCreated((surface) => container.replaceChildren(Object.assign(new A2uiSurface(), { surface })));
  return (messages) => {
    if (messages.some((message) => "createSurface" in message)) {
      for (const id of processor.getSurfaces().keys()) processor.model.deleteSurface(id);
    }
    processor.processMessages(messages);
  };
}
