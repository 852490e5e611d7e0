import { useEffect, useLayoutEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const STORAGE_KEY = "sallyport.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

/** The theme and a function that switches it. Switching back to the system's theme follows the system again. */
export function useTheme(): [Theme, () => void] {
  const [system, setSystem] = useState(systemTheme);
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORAGE_KEY) as Theme | null);
  const theme = chosen ?? system;
  useEffect(() => {
    prefersDark.onchange = () => setSystem(systemTheme());
  }, []);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);

  function toggle(): void {
    const next = theme === "dark" ? "light" : "dark";
    if (next === system) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, next);
    setChosen(next === system ? null : next);
  }
  return [theme, toggle];
}
