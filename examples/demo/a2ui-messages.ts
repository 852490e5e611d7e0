// Builders for the A2UI v0.9 messages that the examples' agents and servers send.
import type { A2uiMessage } from "@a2ui/web_core/v0_9";

export interface Component {
  id: string;
  component: string;
  [property: string]: unknown;
}

export function newSurface(surfaceId: string, catalogId: string, components: Component[], data: object): A2uiMessage[] {
  return [
    { version: "v0.9", createSurface: { surfaceId, catalogId } },
    setData(surfaceId, "/", data),
    { version: "v0.9", updateComponents: { surfaceId, components } },
  ];
}

export function setData(surfaceId: string, path: string, value: unknown): A2uiMessage {
  return { version: "v0.9", updateDataModel: { surfaceId, path, value } };
}

export function text(id: string, variant: string, content: string | { path: string }): Component {
  return { id, component: "Text", variant, text: content };
}

/** A button and its label. */
export function button(
  id: string,
  label: string,
  event: { name: string; context: object },
  variant = "default",
): Component[] {
  return [
    { id, component: "Button", child: `${id}-label`, variant, action: { event } },
    text(`${id}-label`, "h5", label),
  ];
}
