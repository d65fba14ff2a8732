import { useEffect, useLayoutEffect } from "preact/hooks";

/** How long to keep trying to scroll back. A page grows as its documents arrive, so the place may not exist at once. */
const RESTORE_FOR_MS = 3000;

/** The window's place, and that of each table which scrolls by itself. */
type Places = [x: number, y: number][];

const scrollers = (): Element[] => [document.documentElement, ...document.querySelectorAll(".scrolls")];

/** A new view opens at its top. One that the reader goes back to is where they left it. */
export function useScrollPlaces(path: string): void {
  useEffect(() => {
    history.scrollRestoration = "manual";
    addEventListener("click", remember, true);
  }, []);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    const places: Places | undefined = history.state?.places;
    return places && restore(places);
  }, [path]);
}

function remember({ target }: MouseEvent): void {
  if (!(target instanceof Element && target.closest("a"))) return;
  const places: Places = scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  history.replaceState({ places }, "");
}

/** Returns a function that stops trying. */
function restore(places: Places): () => void {
  const watcher = new MutationObserver(() => {
    const found = scrollers();
    places.forEach(([x, y], at) => found[at]?.scrollTo(x, y));
    if (places.every(([, y], at) => Math.abs((found[at]?.scrollTop ?? Infinity) - y) < 1)) watcher.disconnect();
  });
  watcher.observe(document.body, { childList: true, subtree: true });
  setTimeout(() => watcher.disconnect(), RESTORE_FOR_MS);
  return () => watcher.disconnect();
}
