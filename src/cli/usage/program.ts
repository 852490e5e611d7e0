import { Command, Option } from "commander";
import { packageVersion } from "../package-root.ts";
import { DEFAULT_DATA_FOLDER } from "../private-files.ts";
import { DEFAULT_POLICY_FILE } from "../project/environment.ts";
import { lazy } from "./action.ts";
import { addOperatorCommands } from "./operator.ts";
import { addPolicyCommands } from "./policy.ts";
import { addTenantCommands } from "./tenant.ts";
import { dataOption, integer, repeated } from "./values.ts";

const EPILOGUE = `
Secrets come from .sallyport/, which init writes, or from SALLYPORT_API_KEY,
SALLYPORT_POLICY_KEY and SALLYPORT_OPERATOR_TOKEN.

Exit codes: 0 done, 1 the answer is no, 2 wrong usage, 3 credentials refused,
4 conflict, 5 a server is unreachable or failed.

First steps:
  sallyport serve --allow-private-upstreams
  sallyport init acme
  sallyport policy draft http://localhost:3001/mcp
  sallyport policy push`;

export function createProgram(): Command {
  const program = new Command("sallyport")
    .description("Run other people's MCP Apps under a signed policy.")
    .version(packageVersion)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("after", EPILOGUE)
    .option("--json", "print JSON, one value per line")
    .addOption(new Option("-e, --env <name>", "an environment of sallyport.json").env("SALLYPORT_ENV"))
    .addOption(new Option("--gateway <url>", "the gateway, instead of the environment's").env("SALLYPORT_GATEWAY"))
    .addOption(new Option("--tenant <id>", "the tenant, instead of the environment's").env("SALLYPORT_TENANT"))
    .option("--resolve <address>", "reach the gateway's hostnames at this IP address");

  program
    .command("serve")
    .description("run the gateway on workerd")
    .configureHelp({ showGlobalOptions: false })
    .option("--port <port>", "0 picks a free one", integer(0, 65_535), 8787)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--data <dir>", "where state and generated secrets are kept", DEFAULT_DATA_FOLDER)
    .option("--allow-private-upstreams", "allow http, loopback and private addresses as upstreams")
    .addOption(new Option("--gateway-url <url>", "the public origin, behind a TLS proxy").env("SALLYPORT_GATEWAY_URL"))
    .addOption(new Option("--sandbox-url <url>", "the sandbox domain's origin, likewise").env("SALLYPORT_SANDBOX_URL"))
    .addOption(new Option("--upstream-ca <file>", "more PEM certificates to trust").env("NODE_EXTRA_CA_CERTS"))
    .option("--drain-seconds <n>", "how long open requests get on SIGTERM", integer(1, 3600), 20)
    .option("--inspector-port <port>", "open the V8 inspector on loopback", integer(1, 65_535))
    .action(lazy(() => import("../serve/serve.ts"), "serve"));

  program
    .command("init")
    .description("make a policy key, create the tenant and write a starter policy")
    .argument("[id]", "the tenant's id, such as acme")
    .option("--host-origin <origin>", "a page that may embed apps (repeatable)", repeated)
    .option("--policy <file>", `the policy file, .jsonc or .yaml (default: ${DEFAULT_POLICY_FILE})`)
    .addOption(new Option("--alg <name>", "the key's algorithm").choices(["EdDSA", "ES256"]).default("EdDSA"))
    .option("--no-create", "only print the public key, for the gateway's operator to create the tenant")
    .addOption(dataOption())
    .action(lazy(() => import("../commands/init.ts"), "init"));

  addPolicyCommands(program.command("policy").description("write, review and publish the policy"));
  addTenantCommands(program);
  addOperatorCommands(program.command("tenant").description("manage tenants, as the gateway's operator"));

  program
    .command("doctor")
    .description("check the gateway, the sandbox hostnames and each upstream")
    .argument("[url]", "the gateway (default: the environment's)")
    .action(lazy(() => import("../doctor/doctor.ts"), "doctor"));
  return program;
}
