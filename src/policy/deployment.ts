/** What a policy's URLs and origins are checked against. */
export interface Deployment {
  gatewayUrl: URL;
  sandboxUrl: URL;
  allowPrivateUpstreams: boolean;
}
