// What the page takes from the Cockpit session round it: the user's rights, the path and the theme.
import { useEffect, useState } from "react";

const ADMIN_GROUP = "gc-ipu";

export interface Rights {
  isRoot: boolean;
  /** It is undefined until Cockpit has said. */
  mayChange?: boolean;
}

/** The daemon judges each call itself. This only decides which buttons are on. */
export function useRights(): Rights {
  const [user, setUser] = useState<{ groups: string[] }>();
  const [hasRaised, setHasRaised] = useState<boolean>();
  useEffect(() => {
    void cockpit.user().then(setUser);
    // Each age of Cockpit grants administrative access in its own way, and all obey this.
    const look = () =>
      void cockpit.spawn(["id", "-u"], { superuser: "try" }).then(
        (uid) => setHasRaised(uid.trim() === "0"),
        () => setHasRaised(false),
      );
    const bridge = cockpit.dbus(null, { bus: "internal" });
    bridge.subscribe({ path: "/superuser" }, look);
    look();
    return () => bridge.close();
  }, []);
  if (!user || hasRaised === undefined) return { isRoot: false };
  return { isRoot: hasRaised, mayChange: hasRaised || user.groups.includes(ADMIN_GROUP) };
}

export function usePath(): string[] {
  const [path, setPath] = useState(cockpit.location.path);
  useEffect(() => {
    const update = () => setPath(cockpit.location.path);
    cockpit.addEventListener("locationchanged", update);
    return () => cockpit.removeEventListener("locationchanged", update);
  }, []);
  return path;
}

/** Follows the choice in Cockpit's session menu, or else the browser's. */
export function followTheme(): void {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const apply = (style = localStorage.getItem("shell:style") ?? "auto") => {
    const isDark = style === "dark" || (style === "auto" && prefersDark.matches);
    document.documentElement.classList.toggle("pf-v5-theme-dark", isDark);
  };
  prefersDark.addEventListener("change", () => apply());
  addEventListener("storage", () => apply());
  addEventListener("cockpit-style", (event) =>
    apply((event as CustomEvent<{ style: string }>).detail.style),
  );
  apply();
}
