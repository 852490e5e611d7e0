/** What the Worker put in the element before this script. */
export function pageConfig<Config>(): Config {
  return JSON.parse(document.currentScript?.previousElementSibling?.textContent ?? "");
}
