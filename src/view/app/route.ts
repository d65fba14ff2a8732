import { useEffect, useState } from "preact/hooks";

/** The whole state of the page: `#/evals?verdict=failed` has the path `evals`. */
export interface Route {
  path: string;
  params: Params;
}

export type Params = Record<string, string | undefined>;

function currentRoute(): Route {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.replace("%40", "@"), params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function linkTo(path: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path}${query.size > 0 ? "?" : ""}${query.toString().replaceAll("%2F", "/").replaceAll("%40", "@")}`;
}

export function attemptLink(locator: string): string {
  return linkTo(`attempt/${locator}`);
}

/** This view, with some parameters changed. */
export function linkWith(changes: Params): string {
  const { path, params } = currentRoute();
  return linkTo(path, { ...params, ...changes });
}

/** A filter is no step in the browser's history, so Back leaves the view. */
export function setParams(changes: Params): void {
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Writes the choices that a view made for the reader into its URL, so that a link does not choose anew. */
export function pinParams(path: string, choices: Params): void {
  const route = currentRoute();
  const open = Object.entries(choices).filter(([name, value]) => value && !route.params[name]);
  if (route.path === path && open.length > 0) setParams(Object.fromEntries(open));
}
