import type { App } from "@modelcontextprotocol/ext-apps";
import { z } from "zod";

const Update = z.object({ key: z.string().optional(), subpath: z.string().optional(), value: z.unknown().optional() });

export interface BoundData<Fields> {
  readonly fields: Readonly<Fields>;
  /** Writes one field, so that the host's concurrent writes to the others survive. */
  set<Field extends keyof Fields & string>(field: Field, value: Fields[Field]): void;
}

/** The app's side of `McpApp`'s data binding, for a flat object. `key` is its name under `data.paths`, if any. */
export function bindData<Fields extends object>(
  app: App,
  { key, fields, onChange }: { key?: string; fields: Fields; onChange(): void },
): BoundData<Fields> {
  app.setNotificationHandler("ui/notifications/data-model-update", { params: Update }, (update) => {
    if (update.key !== key) return;
    Object.assign(fields, update.subpath ? { [update.subpath.slice(1)]: update.value } : update.value);
    onChange();
  });
  return {
    fields,
    set(field, value) {
      fields[field] = value;
      const params = { ...(key && { key }), subpath: `/${field}`, value };
      void app.notification({ method: "ui/notifications/data-model-change", params });
      onChange();
    },
  };
}
