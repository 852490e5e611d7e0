import { afterAll } from "vitest";

/** Gives a function that awaits a server's start and has it stopped after the file's last test. */
export function stoppedAfterAll() {
  const servers = [];
  afterAll(() => Promise.all(servers.map((server) => server.stop())));
  return async (starting) => {
    const server = await starting;
    servers.push(server);
    return server;
  };
}
