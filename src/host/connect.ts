const POLL_MS = 1000;
const GIVE_UP_MS = 10 * 60_000;

export interface ConnectOptions {
  /** The `url` from the gateway's `GET …/connections/{upstream}`. Never a refusal's: an upstream can imitate those. */
  url: string;
  /** The user's host or view token. The grant lands in the account that it names. */
  token: string | Promise<string>;
  /** Asks the gateway whether the user is connected: `connected` from the same route. */
  isConnected: () => Promise<boolean>;
  signal?: AbortSignal;
}

/**
 * Lets the user connect an OAuth upstream in a popup. Call it directly from a click, or browsers block the popup.
 * Resolves to whether the user is now connected, which is false if they closed the popup or `signal` aborted.
 *
 * The gateway's page asks its opener whose account this is, and believes only a page in the policy's `hostOrigins`.
 */
export async function connectUpstream({ url, token, isConnected, signal }: ConnectOptions): Promise<boolean> {
  const gatewayOrigin = new URL(url).origin;
  const popup = window.open(url, "_blank", "popup,width=520,height=680");
  if (!popup) throw new Error("The browser blocked the window for connecting. Allow popups for this page.");

  const handOverToken = async (event: MessageEvent): Promise<void> => {
    if (event.source !== popup || event.origin !== gatewayOrigin || event.data?.type !== "sallyport:connect-ready")
      return;
    popup.postMessage({ type: "sallyport:connect", token: await token }, gatewayOrigin);
  };
  window.addEventListener("message", handOverToken);
  try {
    const giveUpAt = Date.now() + GIVE_UP_MS;
    while (Date.now() < giveUpAt) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (signal?.aborted) break;
      // A sign-in page with Cross-Origin-Opener-Policy makes an open popup look closed, so wait for the user's return too.
      const abandoned = popup.closed && document.hasFocus();
      // One failed poll must not end the wait for a user who is still typing.
      if (await isConnected().catch(() => false)) return true;
      if (abandoned) break;
    }
    return false;
  } finally {
    window.removeEventListener("message", handOverToken);
    popup.close();
  }
}
