import { DataModel } from "@a2ui/web_core/v0_9";
import { Binding } from "../../src/host/a2ui/binding.ts";
import { median, ms, printTable, times } from "../harness.ts";

const WRITES = 300;

/** The time of one write to one cell, in a bound table of `rows` rows of about 50 characters. */
function cellWrite(rows: number, writer: "app" | "host"): number {
  const table = { rows: Array.from({ length: rows }, (_, id) => ({ id, name: `Customer ${id}`, total: 0 })) };
  const model = new DataModel({ table });
  const binding = new Binding(model, "/table", { send() {}, ping: async () => {} });
  binding.start();
  const samples = Array.from({ length: WRITES }, (_, n) => {
    const subpath = `/rows/${n % 100}/total`;
    const started = performance.now();
    if (writer === "app") binding.write({ subpath, value: n + 1 });
    else model.set(`/table${subpath}`, n + 1);
    return performance.now() - started;
  });
  binding.stop();
  return median(samples);
}

export function printA2uiWrites(): void {
  const rows = (["app", "host"] as const).map((writer) => {
    const [, small, large] = [1000, 1000, 10_000].map((size) => cellWrite(size, writer));
    return [writer, ms(small), ms(large), times(large / small)];
  });
  printTable("One cell of a table that A2UI binds", ["written by", "1,000 rows", "10,000 rows", "ratio"], rows);
}
