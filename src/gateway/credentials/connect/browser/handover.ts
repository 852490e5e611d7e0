// Runs in the connect page. It asks the page that opened it whose account this is, and reports that page's origin
// as the browser gives it, for the gateway to judge.
const IS_POPUP = "sallyport-popup";
const form = document.querySelector<HTMLFormElement>("#handover");
const host: Window | null = window.opener;

if (form && host) {
  window.addEventListener("message", ({ source, origin, data }) => {
    if (source !== host || data?.type !== "sallyport:connect" || typeof data.token !== "string") return;
    form.token.value = data.token;
    form.opener.value = origin;
    document.body.className = "handing-over";
    sessionStorage.setItem(IS_POPUP, "true");
    form.requestSubmit();
  });
  // The next pages are the upstream's choice, and an opener would let them navigate the host page.
  window.addEventListener("submit", () => {
    window.opener = null;
  });
  document.body.className = "asking";
  host.postMessage({ type: "sallyport:connect-ready" }, "*");
}

// The host cannot close a popup that has cut itself off, so the last page does.
if (document.querySelector("#connected") && sessionStorage.getItem(IS_POPUP)) window.close();
