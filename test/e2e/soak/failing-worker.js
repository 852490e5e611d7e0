// The built Worker, with a Tenant object that the test can break.
import { TenantObject as Working } from "./worker.js";

export * from "./worker.js";
export { default } from "./worker.js";

export class TenantObject extends Working {
  async snapshot(...known) {
    const fault = await (await this.env.FAULTS.fetch(`http://faults.localhost/${this.ctx.id}`)).text();
    if (fault === "throw") throw new Error("Broken by the test");
    if (fault === "hang") await scheduler.wait(60_000);
    return super.snapshot(...known);
  }
}
