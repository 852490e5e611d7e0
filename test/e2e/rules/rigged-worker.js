// The built Worker with what a test cannot otherwise have: a clock that jumps, audit writes that fail, a slow trail,
// and a second copy of all module state, as another isolate would have. Requests alternate between the copies.
import first, * as built from "../../../dist/worker.js";
import second from "../../../dist/worker.js?second";

export const { DirectoryObject, TenantObject } = built;

const withUpkeep = (base) =>
  class extends base {
    upkeep() {
      return this.alarm();
    }
    /** The text of all rows. */
    contents() {
      const { sql } = this.ctx.storage;
      const tables = sql
        .exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'")
        .toArray();
      return JSON.stringify(tables.map(({ name }) => sql.exec(`SELECT * FROM ${name}`).toArray()));
    }
  };

/** "before" fails a write without making it. "after" makes it, and loses the acknowledgement. */
const rig = { offset: 0, isolates: 1, faults: [], slowPages: false };
const objects = { AUDIT: new Set(), AUDIT_INBOX: new Set(), USER: new Set() };
const realNow = Date.now;
Date.now = () => realNow() + rig.offset;

async function faulty(write) {
  const fault = rig.faults.shift();
  if (fault !== "before") await write();
  if (fault) throw new Error("A fault that the test asked for");
}

export class AuditObject extends withUpkeep(built.AuditObject) {
  known = objects.AUDIT.add(this.ctx.id.name);
  append(...args) {
    return faulty(() => super.append(...args));
  }
  async page(query) {
    if (!rig.slowPages) return super.page(query);
    await scheduler.wait(100);
    return super.page({ ...query, limit: 1 });
  }
}

export class AuditInboxObject extends withUpkeep(built.AuditInboxObject) {
  known = objects.AUDIT_INBOX.add(this.ctx.id.name);
  deposit(...args) {
    return faulty(() => super.deposit(...args));
  }
}

export class UserObject extends withUpkeep(built.UserObject) {
  known = objects.USER.add(this.ctx.id.name);
}

let turn = 0;

export default {
  async fetch(request, env, ctx) {
    if (!request.url.endsWith("/rig")) return [first, second][turn++ % rig.isolates].fetch(request, env, ctx);
    const { advance = 0, binding, method, ...settings } = await request.json();
    Object.assign(rig, settings, { offset: rig.offset + advance });
    const names = [...(objects[binding] ?? [])].filter(Boolean);
    const results = await Promise.all(names.map((name) => env[binding].getByName(name)[method]()));
    return Response.json({ faults: rig.faults, now: Date.now(), text: results.join() });
  },
};
