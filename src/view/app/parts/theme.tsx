import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "niceeval-theme";

/** A browser that blocks storage throws at the first touch. The choice then lasts until the page is closed. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/** The system's theme holds until the reader chooses one. */
export function ThemeButton(): JSX.Element {
  const [chosen, setChosen] = useState(() => withStorage((storage) => storage.getItem(KEY)));
  useLayoutEffect(() => void (document.documentElement.style.colorScheme = chosen ?? ""), [chosen]);
  const toggle = (): void => {
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const other = isDark ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, other));
    setChosen(other);
  };
  return (
    <button class="theme" onClick={toggle} aria-label="Switch between light and dark" title="Light or dark">
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
