import type { Terminal } from "@xterm/xterm";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type * as Emulator from "../rig-terminal";
import type { Session } from "./session";
import { runShell } from "./shell";

// A classic script from another origin resolves no relative import, and a module has no currentScript.
const script = document.currentScript;
const emulatorURL = script instanceof HTMLScriptElement ? new URL("rig-terminal.js", script.src).href : "./rig-terminal.js";

interface Props {
  session: Session;
  controlling: boolean;
  offerFocus: (field: HTMLElement) => void;
}

/** A terminal rig: the agent's feed, or a shell for the person in control. */
export function TerminalScreen({ session, controlling, offerFocus }: Props): VNode {
  const [spoken, setSpoken] = useState(false);

  function showFeed(terminal: Terminal): void {
    terminal.options = { disableStdin: true, cursorInactiveStyle: "none" };
    terminal.attachCustomKeyEventHandler(() => false);
    session.feed.drainTo(terminal);
  }

  return (
    <div class="terminals">
      <button class="unseen" aria-pressed={spoken} onClick={() => setSpoken(!spoken)}>
        Screen reader mode
      </button>
      <Pane label="Terminal feed" spoken={spoken} covered={controlling} start={showFeed} />
      {controlling && <Shell session={session} spoken={spoken} offerFocus={offerFocus} />}
    </div>
  );
}

function Shell({ session, spoken, offerFocus }: Omit<Props, "controlling"> & { spoken: boolean }): VNode {
  const [run, setRun] = useState(0);
  const [ending, setEnding] = useState("");

  function start(terminal: Terminal, signal: AbortSignal): void {
    runShell(terminal, session, signal, setEnding);
    if (run > 0) terminal.focus();
    else if (terminal.textarea) offerFocus(terminal.textarea);
  }

  function restart(): void {
    setEnding("");
    setRun(run + 1);
  }

  return (
    <>
      <Pane key={run} label="Shell. Shift+Escape leaves." spoken={spoken} start={start} />
      {ending && (
        <div class="toast row" role="status">
          {ending}
          <button onClick={restart}>New shell</button>
        </div>
      )}
    </>
  );
}

interface PaneProps {
  label: string;
  spoken: boolean;
  covered?: boolean;
  /** Called once, when the emulator has loaded. */
  start: (terminal: Terminal, signal: AbortSignal) => void;
}

export function Pane({ label, spoken, covered, start }: PaneProps): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [terminal, setTerminal] = useState<Terminal>();
  const [failed, setFailed] = useState(false);

  useEffect(() => {
    const life = new AbortController();
    (import(emulatorURL) as Promise<typeof Emulator>).then(
      ({ openTerminal }) => {
        if (life.signal.aborted || !host.current) return;
        const opened = openTerminal(host.current, life.signal);
        start(opened, life.signal);
        setTerminal(opened);
      },
      () => setFailed(true),
    );
    return () => life.abort();
  }, []);

  useEffect(() => {
    if (terminal) terminal.options.screenReaderMode = spoken;
  }, [terminal, spoken]);

  return (
    <div class="pane" role="group" aria-label={label} inert={covered}>
      {failed ? <p role="alert">The terminal could not be loaded. Reload the page to try again.</p> : <div ref={host} />}
    </div>
  );
}
