import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

/** What got through: nothing, a connection or datagram, or an HTTP request. */
export type Reach = "nothing" | "packets" | "request";

/** Stands for a server that an app must not reach. It listens on loopback, on a TCP and a UDP port of its own. */
export async function startListener() {
  let reach: Reach = "nothing";
  const touch = () => {
    if (reach === "nothing") reach = "packets";
  };
  const sockets = new Set();
  const tcp = createServer((socket) => {
    touch();
    sockets.add(socket);
    socket.on("error", () => socket.destroy());
    socket.once("data", (bytes) => {
      if (/^[A-Z]+ \//.test(bytes.toString("latin1"))) reach = "request";
      socket.end("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
    });
  }).listen(0, "127.0.0.1");
  const udp = createSocket("udp4").on("message", touch).bind(0, "127.0.0.1");
  await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
  const { port } = tcp.address();
  return {
    target: { url: `http://127.0.0.1:${port}/`, tcp: `127.0.0.1:${port}`, udp: `127.0.0.1:${udp.address().port}` },
    reach: () => reach,
    close() {
      for (const socket of sockets) socket.destroy();
      tcp.close();
      udp.close();
    },
  };
}
