/** What a policy's URLs and origins are checked against. */
export interface Deployment {
  gatewayUrl: URL;
  sandboxUrl: URL;
  allowPrivateUpstreams: boolean;
}

/** The answer of `GET /v1/deployment`. */
export interface DeploymentJson {
  gatewayUrl: string;
  sandboxUrl: string;
  allowPrivateUpstreams: boolean;
}

export function deploymentFrom(json: DeploymentJson): Deployment {
  return { ...json, gatewayUrl: new URL(json.gatewayUrl), sandboxUrl: new URL(json.sandboxUrl) };
}
