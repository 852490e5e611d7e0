import { Failure } from "../failure.ts";

export interface Finding {
  /** What was checked, such as "sandbox" or "upstream crm". */
  check: string;
  status: "ok" | "warning" | "failed";
  message: string;
  fix?: string;
}

export const ok = (check: string, message: string): Finding => ({ check, status: "ok", message });
export const warning = (check: string, message: string, fix: string): Finding => ({
  check,
  status: "warning",
  message,
  fix,
});
export const failed = (check: string, message: string, fix: string): Finding => ({
  check,
  status: "failed",
  message,
  fix,
});

/** The finding for a request that got no answer. `names` is what DNS and the certificate must cover. */
export function unreachable(check: string, error: unknown, names: string): Finding {
  if (!(error instanceof Failure)) throw error;
  const cause = String(error.details.cause);
  const fixes: [RegExp, string][] = [
    [/ENOTFOUND|EAI_AGAIN/, `Add a DNS record for ${names}. On Cloudflare it must be proxied.`],
    [/ALTNAME/, `Serve a certificate that covers ${names}. A wildcard covers one label only.`],
    [/CERT|SIGNATURE/, `Serve a valid certificate chain for ${names}. For a private CA, set NODE_EXTRA_CA_CERTS.`],
    [/EPROTO|SSL/, `Serve TLS for ${names} on this port.`],
  ];
  const fix = fixes.find(([pattern]) => pattern.test(cause))?.[1];
  return failed(
    check,
    error.message,
    fix ?? `Start the gateway (sallyport serve), or check what routes ${names} to it.`,
  );
}
