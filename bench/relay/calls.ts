// The cost of one call: against the floor and the peer, for each pair, and under each kind of policy.
import assert from "node:assert/strict";
import { type Arm, compare, ms, printTable, times } from "../harness.ts";
import { LARGE, lastMessage, MB, type Rig, SMALL, startFloor, workCall } from "./rig.ts";

/** Prints each arm beside the first. */
export async function printAgainstFirst(title: string, arms: Record<string, Arm>, load = SMALL): Promise<void> {
  const figures = Object.entries(await compare(arms, load));
  const [[baseName, base]] = figures;
  const rows = figures.map(([name, { cpuMs }]) => [name, ms(cpuMs), times(cpuMs / base.cpuMs)]);
  printTable(title, ["Work", "CPU", `To "${baseName}"`], rows);
}

export async function headline(rig: Rig): Promise<void> {
  const client = await (await rig.tenantOn("legacy json")).client();
  const rows = [];
  for (const [name, bytes, load] of [
    ["Small call", 0, SMALL],
    ["1 MB answer", MB, LARGE],
    ["Small call, one connection", 0, { requests: 1000, connections: 1 }],
  ]) {
    const arms = {
      floor: await rig.floor("legacy json", bytes),
      ours: rig.ours(client, bytes),
      peer: await rig.peer("legacy json", bytes),
    };
    const { floor, ours, peer } = await compare(arms, load);
    const cpu = [floor, ours, peer].map(({ cpuMs }) => ms(cpuMs));
    const p50 = [floor, ours, peer].map(({ p50Ms }) => ms(p50Ms));
    rows.push([name, ...cpu, times(ours.cpuMs / floor.cpuMs), times(peer.cpuMs / ours.cpuMs), ...p50]);
  }
  const header = [
    "Work",
    "Floor",
    "Sallyport",
    "Peer",
    "To floor",
    "Peer to ours",
    "p50 floor",
    "p50 ours",
    "p50 peer",
  ];
  printTable("CPU and latency per tools/call, JSON answers", header, rows);
}

export async function duties(rig: Rig): Promise<void> {
  const floor = await rig.floor("legacy json");
  const [unchecked, throughObject] = [await startFloor("unchecked.js"), await startFloor("through-object.js", true)];
  const sentTo = ({ pid, port }): Arm => ({
    pid,
    request(mark) {
      const sent = floor.request(mark);
      return { ...sent, url: Object.assign(new URL(sent.url), { port }).href };
    },
  });
  await printAgainstFirst("Where a small call's CPU goes", {
    floor,
    "reads, logs and times the call; checks nothing": sentTo(unchecked),
    Sallyport: rig.ours(await (await rig.tenantOn("legacy json")).client()),
  });
  await printAgainstFirst("What HTTP+SSE adds", {
    floor,
    "only forwards, by way of a Durable Object": sentTo(throughObject),
    "Sallyport, to an HTTP+SSE upstream": rig.ours(await (await rig.tenantOn("sse sse")).client()),
  });
  await Promise.all([unchecked.stop(), throughObject.stop()]);
}

export async function pairs(rig: Rig): Promise<void> {
  const rows = [];
  for (const upstream of ["legacy json", "legacy sse", "modern json", "modern sse", "sse sse"]) {
    const tenant = await rig.tenantOn(upstream);
    const [legacy, modern] = [await tenant.client("legacy"), await tenant.client("modern")];
    const cells = [];
    for (const [bytes, load] of [
      [0, SMALL],
      [MB, LARGE],
    ]) {
      // A bare Worker cannot speak HTTP+SSE, so that floor is a Streamable HTTP answer in the same framing.
      const floor = await rig.floor(upstream === "sse sse" ? "legacy sse" : upstream, bytes);
      const figures = await compare({ floor, legacy: rig.ours(legacy, bytes), modern: rig.ours(modern, bytes) }, load);
      cells.push(
        ms(figures.floor.cpuMs),
        ...[figures.legacy, figures.modern].map(({ cpuMs }) => times(cpuMs / figures.floor.cpuMs)),
      );
    }
    rows.push([upstream === "sse sse" ? "HTTP+SSE" : upstream, ...cells]);
  }
  const clients = ["Legacy client", "Modern client"];
  printTable(
    "CPU per call for each pair, to the floor",
    ["Upstream", "Floor, small", ...clients, "Floor, 1 MB", ...clients],
    rows,
  );
}

export async function otherRequests(rig: Rig): Promise<void> {
  const tenant = await rig.tenantOn("legacy json", { tools: { other: {} } });
  const client = await tenant.client();
  const host = await tenant.token({ actor: "host" });
  const view = { upstream: "up", resourceUri: "ui://app/main.html" };
  const { sandboxUrl } = await tenant.view(host, view);
  await printAgainstFirst("Other requests", {
    "floor's call": await rig.floor("legacy json"),
    "refused call": rig.onGateway((mark) => ({
      ...workCall(client, mark),
      check: (body) => assert.equal(lastMessage(body).error.data.reason, "tool_not_allowed"),
    })),
    "sandbox page": rig.onGateway(() => ({
      url: `${sandboxUrl}&csp=%7B%7D`,
      method: "GET",
      check: (body, status) => assert(status === 200 && body.includes("<script")),
    })),
    "opening a view": rig.onGateway(() => ({
      url: `${rig.gateway.url}/v1/tenants/${tenant.id}/views`,
      headers: { authorization: `Bearer ${host}`, "content-type": "application/json" },
      body: JSON.stringify(view),
      check: (body) => assert.equal(JSON.parse(body).app, "app"),
    })),
  });
}

export async function rules(rig: Rig): Promise<void> {
  const under = async (work: object, count = 10, upstream = "legacy json"): Promise<Arm> => {
    const others = Array.from({ length: count - 1 }, (_, index) => [
      index % 2 ? `w${index}_*` : `tool_${index}`,
      { when: `args.mark != ${index}` },
    ]);
    return rig.ours(await (await rig.tenantOn(upstream, { tools: { ...Object.fromEntries(others), work } })).client());
  };
  await printAgainstFirst("A call under each kind of policy", {
    "10 rules": await under({}),
    "1,000 rules": await under({}, 1000),
    "5,000 tools upstream": await under({}, 10, "many tools"),
    "with `when`": await under({ when: "args.mark >= 0 && user.subject.startsWith('user')" }),
    "with `limit`": await under({ limit: "999999/minute" }),
  });
}

export async function largeMessages(rig: Rig): Promise<void> {
  const client = await (await rig.tenantOn("many tools")).client();
  const numbers = Array.from({ length: 60_000 }, (_, index) => ({ n: index * 37 }));
  const requests = {
    "tools/list of 5,000 tools": (on, id) => ({
      url: on.url,
      headers: on.headers,
      body: client.body("tools/list", {}, id),
      check: (body) => assert.equal(lastMessage(body).result.tools.length, 5000),
    }),
    "a call with 0.8 MB of arguments": (on, mark) => ({
      ...on,
      body: client.body("tools/call", { name: "work", arguments: { mark, bytes: 0, numbers } }, mark),
    }),
  };
  const arms = { floor: await rig.floor("many tools"), ours: rig.ours(client), peer: await rig.peer("many tools") };
  const rows = [];
  for (const [name, change] of Object.entries(requests)) {
    const changed = Object.entries(arms).map(([key, arm]) => [
      key,
      { ...arm, request: (id) => change(arm.request(id), id) },
    ]);
    const { floor, ours, peer } = await compare(Object.fromEntries(changed), { requests: 20, connections: 2 });
    rows.push([name, ms(floor.cpuMs), ms(ours.cpuMs), ms(peer.cpuMs), times(peer.cpuMs / ours.cpuMs)]);
  }
  printTable(
    "CPU for large messages that must be read whole",
    ["Work", "Floor", "Sallyport", "Peer", "Peer to ours"],
    rows,
  );
}
