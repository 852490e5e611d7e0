// Runs @civic/passthrough-mcp-server in front of the upstream in argv, and reports its port.
import { Server } from "node:http";
import { createPassthroughProxy } from "@civic/passthrough-mcp-server";

// It has no setting for the address, and would listen on every interface.
const { listen } = Server.prototype;
Server.prototype.listen = function (_port, ready) {
  return listen.call(this, 0, "127.0.0.1", () => {
    ready();
    process.send(this.address().port);
  });
};

await createPassthroughProxy({
  source: { transportType: "httpStream", port: 1 },
  target: { transportType: "httpStream", url: process.argv[2] },
  autoStart: true,
});
process.on("disconnect", () => process.exit());
