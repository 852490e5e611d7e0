import { expect, test } from "vitest";
import { APP_BRIDGE, gzippedSize } from "../../support/bundle-size.ts";

test("sallyport/host adds at most 10 KB to AppBridge", async () => {
  const core = await gzippedSize('export * from "./dist/lib/host.js"');
  const added = core.upFront - (await gzippedSize(APP_BRIDGE)).upFront;
  expect(added).toBeGreaterThan(0);
  expect(added).toBeLessThanOrEqual(10_000);
});
