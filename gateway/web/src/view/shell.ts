import type { Terminal } from "@xterm/xterm";
import { Backlog } from "./backlog";
import { leavesView } from "./keyboard";
import { socketURL } from "./protocol";
import type { Session } from "./session";

const chunkBytes = 64 << 10;

/** Joins terminal to a new shell in the rig. Unless signal ends it, ended is told why it did. */
export function runShell(terminal: Terminal, session: Session, signal: AbortSignal, ended: (why: string) => void): void {
  const { connection, transfers } = session;
  const url = socketURL(connection.link, "terminal");
  url.searchParams.set("cols", String(terminal.cols));
  url.searchParams.set("rows", String(terminal.rows));
  const socket = new WebSocket(url);
  socket.binaryType = "arraybuffer";
  const early: (string | Uint8Array<ArrayBuffer>)[] = [];
  const output = new Backlog();
  output.drainTo(terminal);
  let exit = "";

  function send(message: string | Uint8Array<ArrayBuffer>): void {
    if (socket.readyState === WebSocket.CONNECTING) early.push(message);
    if (socket.readyState === WebSocket.OPEN) socket.send(message);
  }

  function type(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += chunkBytes) send(bytes.slice(at, at + chunkBytes));
  }

  socket.onopen = () => early.splice(0).forEach(send);
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data !== "string") return output.add(new Uint8Array(data));
    const message = JSON.parse(data) as { type: string; code: number; detail: string };
    if (message.type === "exit") exit = `The shell exited with code ${message.code}.`;
    if (message.type === "refused") transfers.refuse(message.detail);
  };
  socket.addEventListener("close", ({ reason }) => ended(exit || reason || "The connection was lost."), { signal });
  const renew = (query: string): void => send(JSON.stringify({ type: "renew", query }));
  connection.followers.add(renew);
  signal.addEventListener("abort", () => {
    connection.followers.delete(renew);
    socket.close();
  });

  terminal.onData((text) => type(new TextEncoder().encode(text)));
  terminal.onBinary((text) => type(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  terminal.onResize(({ cols, rows }) => send(JSON.stringify({ type: "resize", cols, rows })));
  terminal.attachCustomKeyEventHandler((event) => !leavesView(event));
}
