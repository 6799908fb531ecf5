import type { Terminal } from "@xterm/xterm";
import type { VNode } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { Icon } from "../common/icon";
import { hasEnded } from "../common/rig";
import { Pane } from "../view/terminal";
import { call, messageOf, request, type Rig } from "./api";
import { useLoaded } from "./load";
import { Asking } from "./asking";
import { Empty, Pending } from "./parts";
import { useClock, useProjection, type Clock, type Reel } from "./playback";
import { Projector } from "./projector";
import { extendSpans, lastBy, spanAt, type Gap, type Span } from "./recording";
import { Me, PhaseBadge, titleOf } from "./rig-parts";
import { go, Link } from "./router";
import { extendLog, Log, type Entry } from "./timeline";

const pollMS = 2000;
const speeds = [0.5, 1, 2, 4, 8, 16];
const gaps: Record<Gap, [title: string, detail: string]> = {
  private: ["Private control", "Nothing was recorded while a person had the rig in private."],
  unstored: ["Not recorded", "The archive was out of reach for this part."],
  limit: ["The recording was cut off", "It reached its size limit here. The log goes on."],
};

interface Recorded {
  rig: Rig;
  spans: Span[];
  entries: Entry[];
}

async function load(id: string, last?: Recorded): Promise<Recorded> {
  if (last && hasEnded(last.rig.phase)) return last;
  // The rig comes first, since all of its recording is stored before it ends.
  const rig = await call<Rig>("GET", `/v1/rigs/${id}`);
  const [spans, entries] = await Promise.all([
    rig.recorded ? extendSpans(id, last?.spans ?? []) : [],
    extendLog(id, last?.entries ?? []),
  ]);
  return { rig, spans, entries };
}

export function ReplayLink({ rig }: { rig: Rig }): VNode | null {
  return rig.recorded ? (
    <Link to={`/rigs/${rig.id}/replay`} class="button">
      <Icon name="play" size={14} />
      Replay
    </Link>
  ) : null;
}

export function ReplayPage({ id }: { id: string }): VNode {
  const { value, error } = useLoaded<Recorded>((last) => load(id, last), pollMS);
  if (!value) return <Pending error={error} />;
  const { rig, spans } = value;
  return (
    <div class="page fill">
      <div class="heading row wrap">
        <div class="grow row wrap">
          <h1>Replay · {titleOf(rig)}</h1>
          <code class="muted">{rig.id}</code>
          <PhaseBadge rig={rig} />
          {spans.at(-1)?.gap === "limit" && <span class="badge warn">Cut off at its size limit</span>}
        </div>
        {spans.length > 0 && hasEnded(rig.phase) && <DeleteRecording id={id} />}
        <Link to={`/rigs/${id}`} class="button">
          Go to rig
        </Link>
      </div>
      {spans.length > 0 ? (
        <Player {...value} />
      ) : (
        <div class="card">
          <Empty icon="play" title={whyEmpty(rig)} />
        </div>
      )}
    </div>
  );
}

function whyEmpty(rig: Rig): string {
  if (!rig.recorded) return "This rig is not recorded";
  return hasEnded(rig.phase) ? "The recording is empty, or was deleted" : "Nothing is recorded yet";
}

function DeleteRecording({ id }: { id: string }): VNode | null {
  const me = useContext(Me);
  if (me?.role !== "admin" || me.space || me.conversation_id) return null;
  const remove = (): Promise<void> => request("DELETE", `/v1/rigs/${id}/recording`).then(() => go(`/rigs/${id}`));
  return (
    <Asking danger quiet label="Delete" title="Delete this recording?" confirm="Delete recording" submit={remove}>
      <p class="muted">It cannot be played again. The rig’s log stays.</p>
    </Asking>
  );
}

function reelOf({ rig, spans, entries }: Recorded): Reel {
  const actions = entries.map(({ at }) => Date.parse(at));
  const start = spans[0]?.start_ms ?? 0;
  return { spans, actions, start, end: Math.max(spans.at(-1)?.end_ms ?? 0, actions.at(-1) ?? 0), growing: !hasEnded(rig.phase) };
}

function Player(recorded: Recorded): VNode {
  const { rig, spans, entries } = recorded;
  const reel = useMemo(() => reelOf(recorded), [rig, spans, entries]);
  const [clock, set] = useClock(reel);
  const current = entries[lastBy(reel.actions, clock.time, (at) => at)]?.seq ?? 0;
  // The clock moves at every frame, and the log far less often.
  const log = useMemo(() => {
    const jump = ({ at }: Entry): void => set({ time: Date.parse(at) });
    return <Log entries={entries} playhead={{ current, jump }} />;
  }, [entries, current]);
  return (
    <div class="workbench">
      <section class="card player" aria-label="Replay">
        <Stage rig={rig} spans={spans} time={Math.max(clock.time, reel.start)} />
        <Transport reel={reel} clock={clock} set={set} />
      </section>
      <div class="side">{log}</div>
    </div>
  );
}

function Stage({ rig, spans, time }: { rig: Rig; spans: Span[]; time: number }): VNode {
  const [projector] = useState(() => new Projector(rig.id));
  const [ready, setReady] = useState(!rig.exec);
  const { page, error } = useProjection(ready ? projector : undefined, spans, time);
  const gap = spanAt(spans, time)?.gap;
  const cover = gap ? gaps[gap] : error !== undefined && (["This part could not be loaded", messageOf(error)] as const);
  const [mount] = useState(() => (host: HTMLElement | null) => host?.append(projector.painter.canvas));

  function attach(terminal: Terminal): void {
    terminal.options = { disableStdin: true, cursorInactiveStyle: "none" };
    terminal.attachCustomKeyEventHandler(() => false);
    projector.terminal = terminal;
    setReady(true);
  }

  return (
    <>
      {rig.surface === "browser" && <p class="address muted clip">{page?.url}</p>}
      <div class="stage">
        {rig.exec ? <Pane label="Recorded terminal" spoken={false} start={attach} /> : <div class="picture" ref={mount} />}
        {page?.dialog && (
          <p class="asked card">
            <strong>{page.dialog.kind}</strong> {page.dialog.message}
          </p>
        )}
        <div role="status">
          {cover && (
            <Empty icon={gap === "private" ? "lock" : "alert"} title={cover[0]}>
              <p>{cover[1]}</p>
            </Empty>
          )}
        </div>
      </div>
    </>
  );
}

function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function Transport({ reel, clock, set }: { reel: Reel; clock: Clock; set: (change: Partial<Clock>) => void }): VNode {
  const { start, end } = reel;
  const label = clock.playing ? "Pause" : "Play";
  const toggle = (): void => set({ playing: !clock.playing, time: !clock.playing && clock.time >= end ? start : clock.time });
  const track = useMemo(() => <Track {...reel} />, [reel]);
  return (
    <div class="transport row">
      <button class="primary icon" aria-label={label} title={label} onClick={toggle}>
        <Icon name={clock.playing ? "pause" : "play"} />
      </button>
      <span class="muted elapsed" title={new Date(clock.time).toLocaleString()}>
        {duration(clock.time - start)} / {duration(end - start)}
      </span>
      <div class="seek grow">
        {track}
        <input
          type="range"
          step="any"
          aria-label="Position"
          aria-valuetext={duration(clock.time - start)}
          max={end - start}
          value={clock.time - start}
          onInput={({ currentTarget }) => set({ time: start + currentTarget.valueAsNumber })}
        />
      </div>
      <select
        aria-label="Speed"
        value={clock.speed}
        onChange={({ currentTarget }) => set({ speed: Number(currentTarget.value) })}
      >
        {speeds.map((speed) => (
          <option key={speed} value={speed}>
            {speed}×
          </option>
        ))}
      </select>
      <label class="row">
        <input type="checkbox" checked={clock.skipping} onChange={() => set({ skipping: !clock.skipping })} />
        Skip idle time
      </label>
    </div>
  );
}

/** Marks the actions and the gaps under the slider. */
function Track({ spans, actions, start, end }: Reel): VNode {
  const x = (time: number): number => Math.round((1000 * (time - start)) / Math.max(end - start, 1));
  const ticks = [...new Set(actions.map(x))].map((at) => `M${at} 0v1`);
  const holes = spans
    .filter(({ gap }) => gap)
    .map(({ number, start_ms }) => `M${x(start_ms)} 0v1H${x(spans[number + 1]?.start_ms ?? end)}V0z`);
  return (
    <svg viewBox="0 0 1000 1" preserveAspectRatio="none" aria-hidden="true">
      <path class="gaps" d={holes.join("")} />
      <path class="ticks" d={ticks.join("")} vector-effect="non-scaling-stroke" />
    </svg>
  );
}
