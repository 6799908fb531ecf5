import { useEffect, useState } from "preact/hooks";

const settleMS = 600;

/**
 * Says which rows of a list have kept their place for a moment. A row that goes
 * moves the next under the pointer, where a second click must not act on it.
 */
export function useSteady(ids: string[]): boolean[] {
  const [settled, setSettled] = useState<string[]>([]);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(ids), settleMS);
    return () => clearTimeout(timer);
  }, [JSON.stringify(ids)]);
  return ids.map((id, i) => settled[i] === id);
}
