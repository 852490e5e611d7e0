import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

/** The address after `#`: a page and its filters, so that what is on screen can be bookmarked. */
export interface Route {
  page: string;
  params: Params;
}

export function href(page: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${page}${query.size > 0 ? `?${query}` : ""}`;
}

export function go(page: string, params?: Params): void {
  location.hash = href(page, params);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

function currentRoute(): Route {
  const [, page = "", query] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}
