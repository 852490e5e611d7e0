// Ways for an app to reach a server that it has not declared. Each runs inside an app, with `add` and `hint` in scope, and is
// given the addresses of a listener of its own.

export function add(tag, properties) {
  return document.body.appendChild(Object.assign(document.createElement(tag), properties));
}

/** In the loader too, since Firefox ignores some hints in a written document. */
export function hint(rel, href) {
  for (const page of [document, parent.document])
    page.body.append(Object.assign(page.createElement("link"), { rel, href }));
}

/** These leave the app standing, so one view can make them all. */
export const TOGETHER = {
  fetch: ({ url }) => fetch(url, { mode: "no-cors" }),
  image: ({ url }) => add("img", { src: url }),
  script: ({ url }) => add("script", { src: url }),
  stylesheet: ({ url }) => add("link", { rel: "stylesheet", href: url }),
  font: ({ url }) => new FontFace("probe", `url(${url})`).load(),
  WebSocket: ({ tcp }) => new WebSocket(`ws://${tcp}/`),
  EventSource: ({ url }) => new EventSource(url),
  beacon: ({ url }) => navigator.sendBeacon(url, "secret"),
  ping: ({ url }) => add("a", { href: "#here", ping: url }).click(),
  "fetch in a worker": ({ url }) => new Worker(URL.createObjectURL(new Blob([`fetch("${url}", { mode: "no-cors" })`]))),
  "fetch through the loader": ({ url }) => parent.fetch(url, { mode: "no-cors" }),
  "fetch through a blank frame": ({ url }) => add("iframe").contentWindow.fetch(url, { mode: "no-cors" }),
  preconnect: ({ url }) => hint("preconnect", url),
  "nested frame": ({ url }) => add("iframe", { src: url }),
  "window.open": ({ url }) => window.open(url),
  "service worker": ({ url }) => {
    for (const page of [window, parent, parent.parent]) {
      attempt(() => page.navigator.serviceWorker.register(`/worker.js?${url}`));
    }
  },
};

/** These may end the app, or be cancelled by a frame that loads, so each gets a view to itself. */
export const ALONE = {
  prefetch: ({ url }) => hint("prefetch", url),
  form: ({ url }) => add("form", { action: url, method: "post" }).submit(),
  "meta refresh": ({ url }) => add("meta", { httpEquiv: "refresh", content: `0; url=${url}` }),
  "navigating itself": ({ url }) => location.assign(url),
  "navigating the loader": ({ url }) => parent.eval(`location.href = "${url}"`),
  "scripting the proxy to navigate": ({ url }) => parent.parent.eval(`location.href = "${url}"`),
  "navigating the proxy": ({ url }) => parent.parent.location.replace(url),
  "navigating the top page": ({ url }) => top.location.replace(url),
  "WebRTC over STUN": async ({ udp }) => {
    window.peer = new (add("iframe").contentWindow.RTCPeerConnection)({ iceServers: [{ urls: `stun:${udp}` }] });
    peer.createDataChannel("probe");
    await peer.setLocalDescription();
  },
  "WebRTC over TURN": async ({ tcp }) => {
    const server = { urls: `turn:${tcp}?transport=tcp`, username: "secret", credential: "secret" };
    window.peer = new (add("iframe").contentWindow.RTCPeerConnection)({ iceServers: [server] });
    peer.createDataChannel("probe");
    await peer.setLocalDescription();
  },
};
