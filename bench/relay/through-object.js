// The floor by way of a Durable Object, which is the only thing that can hold an HTTP+SSE connection between requests.
// Its path is the upstream's port.
import { DurableObject } from "cloudflare:workers";

class Forwarder extends DurableObject {
  fetch(request) {
    return fetch(`http://127.0.0.1:${request.url.slice(request.url.lastIndexOf("/") + 1)}/mcp`, request);
  }
}

// It runs with the gateway's bindings, and each needs a class.
export {
  Forwarder as AuditInboxObject,
  Forwarder as AuditObject,
  Forwarder as DirectoryObject,
  Forwarder as TenantObject,
  Forwarder as UserObject,
};

export default { fetch: (request, env) => env.USER.getByName("user").fetch(request) };
