// `npm start`.
import { startDemo } from "./demo.ts";
import { examples } from "./examples.ts";
import { configuredModel } from "./language-model.ts";

// Listening from the outset lets a Ctrl-C during start-up clean up too.
const interrupted = new Promise<true>((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve(true));
});

try {
  const demo = await startDemo(examples, configuredModel(process.env));
  console.log(`The Sallyport demo is at ${demo.url}\nPress Ctrl-C to stop.`);
  const asked = (await Promise.race([interrupted, demo.gatewayExited])) === true;
  await demo.stop();
  if (!asked) throw new Error("The gateway ended unexpectedly.");
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
