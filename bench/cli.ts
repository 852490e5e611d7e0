// How long each command takes, on a small policy and on 5,000 tools, beside a Node that does nothing.
import { spawnSync } from "node:child_process";
import { createProject } from "../test/support/cli.ts";
import { startGateway } from "../test/support/gateway.ts";
import { startMock, tool } from "../test/support/upstreams.ts";
import { median, printTable } from "./harness.ts";

const ROUNDS = Number(process.argv[2] ?? 7);
const CASES = [
  { label: "10 tools", tools: 10, file: "policy.jsonc" },
  { label: "5,000 tools", tools: 5000, file: "policy.jsonc" },
  { label: "5,000 tools, YAML", tools: 5000, file: "policy.yaml" },
];

const samples = new Map<string, Map<string, number[]>>();
const floor: number[] = [];

const gateway = await startGateway();
try {
  for (const [index, { label, tools, file }] of CASES.entries()) {
    const definitions = Array.from({ length: tools }, (_, n) =>
      tool(`tool_${n}`, { description: "Does one thing. ".repeat(10), annotations: { readOnlyHint: n % 2 === 0 } }),
    );
    const mock = await startMock({ tools: definitions, capabilities: { tools: {} }, records: false });
    const project = createProject({ SALLYPORT_OPERATOR_TOKEN: gateway.operatorToken });
    await project.json(`init bench-${index} --gateway ${gateway.url} --policy ${file}`);
    const starter = project.read(file);

    const time = async (name: string, args: string = name): Promise<void> => {
      const idleFrom = performance.now();
      spawnSync(process.execPath, ["-e", ""]);
      const from = performance.now();
      floor.push(from - idleFrom);
      const { code, stderr } = await project.run(args);
      if (code !== 0) throw new Error(`${args} ended with ${code}: ${stderr}`);
      const row = samples.get(name) ?? new Map<string, number[]>();
      samples.set(name, row.set(label, [...(row.get(label) ?? []), performance.now() - from]));
    };
    for (let round = 0; round < ROUNDS; round++) {
      project.write(file, starter.replace("localhost:*", `localhost:${3000 + round}`));
      await time("--help");
      await time("policy draft", `policy draft ${mock.url}`);
      await time("policy check");
      await time("policy diff");
      await time("policy push");
      await time("policy explain", "policy explain mock tool_0");
      await time("token", "token ada");
      await time("audit");
      await time("doctor");
    }
    await mock.stop();
    project.remove();
  }
} finally {
  await gateway.stop();
}

const idle = median(floor);
const cell = (times: number[]): string => `${median(times).toFixed(0)} ms (${(median(times) / idle).toFixed(1)}×)`;
printTable(
  `Median of ${ROUNDS}. × is against \`node -e ""\`, which took ${idle.toFixed(0)} ms.`,
  ["Command", ...CASES.map(({ label }) => label)],
  [...samples].map(([name, row]) => [`\`${name}\``, ...[...row.values()].map(cell)]),
);
