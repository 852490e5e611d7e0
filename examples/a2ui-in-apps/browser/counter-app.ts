import { connect, createApp } from "../../demo/browser/app.ts";
import { Panel } from "./panel.ts";

const app = createApp("Counter");
const panel: Panel = new Panel(app, ({ name, context }) => void panel.call(name, context));

document.body.className = "counter";
document.body.append(panel.element);
await connect(app);
