// Hooks that read from the gateway and write to it.
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, Refusal } from "./api";

const changes = new EventTarget();

/** Makes everything on the page load again now. */
export function refresh(): void {
  changes.dispatchEvent(new Event("change"));
}

document.addEventListener("visibilitychange", refresh);

export interface Loaded<T> {
  value?: T;
  error?: unknown;
}

export function isRefusal(error: unknown, code: string): boolean {
  return error instanceof Refusal && error.problem.code === code;
}

/**
 * Keeps a value current. It is loaded again on refresh, and every everyMS while
 * the tab shows. One load runs at a time, and is given the last value.
 */
export function useLoaded<T>(load: (last?: T) => Promise<T>, everyMS = 0): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const latest = useRef({ load, everyMS });
  latest.current = { load, everyMS };

  useEffect(() => {
    let value: T | undefined;
    let timer: number | undefined;
    let [running, stale, stopped] = [false, false, false];

    async function run(): Promise<void> {
      stale = running;
      if (running || stopped) return;
      running = true;
      clearTimeout(timer);
      let error: unknown;
      try {
        value = await latest.current.load(value);
      } catch (cause) {
        error = cause;
      }
      setLoaded({ value, error });
      running = false;
      const polls = latest.current.everyMS > 0 && !document.hidden && !isRefusal(error, "not_found");
      if (stale || polls) timer = setTimeout(start, stale ? staleDelayMS : latest.current.everyMS);
    }

    const start = (): void => void run();
    start();
    changes.addEventListener("change", start);
    return () => {
      stopped = true;
      clearTimeout(timer);
      changes.removeEventListener("change", start);
    };
  }, []);
  return loaded;
}

// A burst of events costs a few loads a second, not one each.
const staleDelayMS = 200;

interface Task {
  run: (work: () => Promise<unknown>) => void;
  busy: boolean;
  error?: unknown;
  message: string;
}

/** Tracks a change that the person asked for. */
export function useTask(): Task {
  const [{ busy, error }, setProgress] = useState<{ busy: boolean; error?: unknown }>({ busy: false });

  function run(work: () => Promise<unknown>): void {
    if (busy) return;
    setProgress({ busy: true });
    void work()
      .then(
        () => setProgress({ busy: false }),
        (error: unknown) => setProgress({ busy: false, error }),
      )
      .finally(refresh);
  }
  return { run, busy, error, message: error === undefined ? "" : messageOf(error) };
}
