import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

export const settingsPath = "/settings/server/rigs";

export function go(path: string): void {
  if (path !== location.pathname) history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function usePath(): string {
  const [path, setPath] = useState(location.pathname);
  useEffect(() => {
    const follow = (): void => setPath(location.pathname);
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  return path.replace(/(.)\/$/, "$1");
}

interface Props {
  to: string;
  class?: string;
  title?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, ...rest }: Props): VNode {
  function follow(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  }
  // With an opener, a new tab starts with this one's sessionStorage, and so signed in.
  return <a href={to} rel="opener" aria-current={current ? "page" : undefined} onClick={follow} {...rest} />;
}
