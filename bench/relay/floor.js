// The least that a Worker can do to pass a call on. Its path is the upstream's port.
export default {
  fetch: (request) => fetch(`http://127.0.0.1:${request.url.slice(request.url.lastIndexOf("/") + 1)}/mcp`, request),
};
