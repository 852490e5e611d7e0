// The built Worker, with Tenant objects that the test can break: POST /fault/{tenant}/{throw|hang|none}.
import worker, { TenantObject as Working } from "./worker.js";

export * from "./worker.js";

const faults = new Map();

export default {
  fetch(request, ...rest) {
    const [, route, tenant, fault] = new URL(request.url).pathname.split("/");
    return route === "fault" ? new Response(faults.set(tenant, fault).get(tenant)) : worker.fetch(request, ...rest);
  },
};

export class TenantObject extends Working {
  async snapshot(...known) {
    const fault = faults.get(super.snapshot().id);
    if (fault === "throw") throw new Error("Broken by the test");
    if (fault === "hang") await scheduler.wait(60_000);
    return super.snapshot(...known);
  }
}
