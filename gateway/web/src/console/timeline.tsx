import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isPerson, nameOf } from "../common/rig";
import { call } from "./api";
import { useLoaded } from "./load";
import { Pending } from "./parts";

export interface Entry {
  seq: number;
  at: string;
  principal: string;
  action: string;
  args: Record<string, unknown> | null;
  outcome: string;
  approved_by?: string;
}

const pollMS = 1000;
const pageSize = 1000;
const shownAtFirst = 100;
// Defaults that would repeat on every row.
const unremarkable = new Set([
  "timeout_s: 60",
  "timeout_s: 900",
  "timeout_ms: 5000",
  "button: left",
  "click_count: 1",
  "repeat: 1",
  "private: false",
]);

/** Adds the rows after the last, and reads again those that may have changed: pending ones, and the last, which can grow. */
export async function extendLog(id: string, known: Entry[]): Promise<Entry[]> {
  const unsettled = known.slice(-pageSize).find(({ outcome }) => outcome === "pending");
  let cursor = ((unsettled ?? known.at(-1))?.seq ?? 1) - 1;
  const entries = known.filter(({ seq }) => seq <= cursor);
  for (;;) {
    const page = await call<{ entries: Entry[]; next: string }>(
      "GET",
      `/v1/rigs/${id}/log?limit=${pageSize}${cursor ? `&cursor=${cursor}` : ""}`,
    );
    entries.push(...page.entries);
    if (!page.next) return entries;
    cursor = Number(page.next);
  }
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return value.map(describe).join(", ");
  if (typeof value !== "object" || value === null) return String(value);
  if ("hash" in value && "length" in value) return value.length === 1 ? "1 byte" : `${String(value.length)} bytes`;
  if ("x" in value && "y" in value) return describe([value.x, value.y]);
  if ("from" in value && "to" in value) return describe([value.from, value.to]);
  return JSON.stringify(value);
}

function summarize(args: Entry["args"]): string {
  const parts = Object.entries(args ?? {}).map(([name, value]) => `${name}: ${describe(value)}`.slice(0, 500));
  return parts.filter((part) => !unremarkable.has(part)).join(" · ");
}

export function Timeline({ id }: { id: string }): VNode {
  const { value: entries, error } = useLoaded<Entry[]>((known) => extendLog(id, known ?? []), pollMS);
  return <Log entries={entries} error={error} />;
}

/** Where a replay is in the log. */
interface Playhead {
  current: number;
  jump: (to: Entry) => void;
}

/** Lists the newest rows, or those around a playhead. */
export function Log({ entries, error, playhead }: { entries?: Entry[]; error?: unknown; playhead?: Playhead }): VNode {
  const [shown, setShown] = useState(shownAtFirst);
  const list = useRef<HTMLOListElement>(null);
  const count = entries?.length ?? 0;
  const middle = playhead && entries ? entries.findIndex(({ seq }) => seq === playhead.current) : count;
  const [first, end] = [Math.max(0, middle - shown), middle + shown];

  useEffect(() => {
    const row = list.current?.querySelector<HTMLElement>("[aria-current]");
    if (row) reveal(row);
  }, [playhead?.current]);

  return (
    <section class="card timeline" aria-labelledby="timeline">
      <h2 id="timeline">Timeline</h2>
      <div class="scroll" tabindex={0} role="group" aria-label="Actions, newest first">
        {!entries && <Pending error={error} />}
        {entries?.length === 0 && <p class="blank">No actions yet. Each one is listed here before it runs.</p>}
        {end < count && (
          <button class="more" onClick={() => setShown(shown + pageSize)}>
            Show later actions
          </button>
        )}
        <ol ref={list}>
          {entries
            ?.slice(first, end)
            .reverse()
            .map((entry) => (
              <Row key={entry.seq} entry={entry} playhead={playhead} />
            ))}
        </ol>
        {first > 0 && (
          <button class="more" onClick={() => setShown(shown + pageSize)}>
            Show earlier actions
          </button>
        )}
      </div>
    </section>
  );
}

/** Scrolls only the list, since on a narrow page scrollIntoView would take the picture away. */
function reveal(row: HTMLElement): void {
  const scroller = row.closest(".scroll");
  if (!scroller) return;
  const [inner, outer] = [row.getBoundingClientRect(), scroller.getBoundingClientRect()];
  scroller.scrollBy(0, Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom)));
}

function Row({ entry, playhead }: { entry: Entry; playhead?: Playhead }): VNode {
  const { seq, at, principal, action, args, outcome, approved_by } = entry;
  const current = seq === playhead?.current;
  const summary = summarize(args);
  const time = new Date(at);
  return (
    <li class={current ? "active" : undefined} aria-current={current || undefined}>
      {playhead && <button class="jump" aria-label={`Jump to action ${seq}, ${action}`} onClick={() => playhead.jump(entry)} />}
      <div class="row">
        <strong>{action}</strong>
        {outcome === "pending" && <span class="badge">running</span>}
        {outcome !== "pending" && outcome !== "ok" && <span class="badge bad">{outcome.replaceAll("_", " ")}</span>}
        <span class={isPerson(principal) ? "who person grow clip" : "who grow clip"} title={principal}>
          {nameOf(principal)}
        </span>
        <time dateTime={at} title={`Action ${seq}, ${time.toLocaleString()}`}>
          {time.toLocaleTimeString(undefined, { hourCycle: "h23" })}
        </time>
      </div>
      {approved_by && <p class="note">Approved by {nameOf(approved_by)}</p>}
      {summary && (
        <p class="note" title={summary}>
          {summary}
        </p>
      )}
    </li>
  );
}
