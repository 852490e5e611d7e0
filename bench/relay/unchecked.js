// What the runtime charges for a relay's duties before any check or trail: it reads the call, logs a line, sets a
// deadline, and reads the answer. Its path is the upstream's port.
export default {
  async fetch(request) {
    const body = await request.text();
    const { method, params } = JSON.parse(body);
    const requestId = crypto.randomUUID();
    console.log(JSON.stringify({ time: Date.now(), requestId, method, tool: params?.name, decision: "allow" }));
    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    for (const name of ["mcp-protocol-version", "mcp-session-id"]) headers[name] = request.headers.get(name) ?? "";
    const deadline = setTimeout(() => {}, 60_000);
    const port = request.url.slice(request.url.lastIndexOf("/") + 1);
    const answer = await fetch(`http://127.0.0.1:${port}/mcp`, { method: "POST", headers, body });
    const text = await answer.text();
    clearTimeout(deadline);
    return new Response(text, { headers: { "content-type": "application/json", "request-id": requestId } });
  },
};
