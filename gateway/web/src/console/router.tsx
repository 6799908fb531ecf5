import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

export const settingsPath = "/settings/server/rigs";
const middleButton = 1;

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
    if (event.button > middleButton) return;
    event.preventDefault();
    // A tab that a script opens gets a copy of sessionStorage, and so is signed in.
    if (event.button === middleButton || event.ctrlKey || event.metaKey || event.shiftKey) window.open(to);
    else go(to);
  }
  return <a href={to} aria-current={current ? "page" : undefined} onClick={follow} onAuxClick={follow} {...rest} />;
}
