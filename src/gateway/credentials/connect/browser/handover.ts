// Runs in the connect page. It asks the page that opened it whose account this is, and reports that page's origin
// as the browser gives it, for the gateway to judge.
const form = document.querySelector<HTMLFormElement>("#handover");
const host: Window | null = window.opener;

if (form && host) {
  window.addEventListener("message", ({ source, origin, data }) => {
    if (source !== host || data?.type !== "sallyport:connect" || typeof data.token !== "string") return;
    form.token.value = data.token;
    form.opener.value = origin;
    document.body.className = "handing-over";
    // The next pages are the upstream's choice, and an opener would let them navigate the host page.
    window.opener = null;
    form.submit();
  });
  document.body.className = "asking";
  host.postMessage({ type: "sallyport:connect-ready" }, "*");
}
