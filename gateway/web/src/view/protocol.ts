// The stream lane's messages, as docs/live.md describes them.
import type { ControlRequest, Phase, Problem } from "../common/rig";

export interface State {
  type: "state";
  kind: string;
  phase: Phase;
  detail: string;
  close_reason: string;
  lane: "watch" | "control";
  expires_at: string;
  controller: string | null;
  controlling: boolean;
  private: boolean;
  control_request: ControlRequest | null;
  recorded: boolean;
}

export interface PageDialog {
  kind: string;
  message: string;
}

export interface Page {
  type: "page";
  url: string;
  title: string;
  dialog: PageDialog | null;
  tabs: { id: number; url: string; title: string; active: boolean }[];
}

export interface Acted {
  type: "acted";
  x: number;
  y: number;
}

export interface Cursor {
  type: "cursor";
  png: string;
  hot_x: number;
  hot_y: number;
}

export type Incoming =
  State | Page | Acted | Cursor | { type: "copied" } | { type: "note"; text: string } | ({ type: "error" } & Problem);

export interface Action {
  action: string;
  [argument: string]: unknown;
}

export type Outgoing =
  | Action
  | { type: "ack" | "pause" | "resume" | "unmute" | "mute" | "heard" | "hand_back" }
  | { type: "view"; width: number; height: number }
  | { type: "renew"; query: string }
  | { type: "take"; private: boolean };

export type Send = (message: Outgoing) => void;

export interface Size {
  width: number;
  height: number;
}

export interface Patch extends Size {
  x: number;
  y: number;
  format: number;
  image: DataView<ArrayBuffer>;
}

export interface Frame extends Size {
  patches: Patch[];
}

export const frameKind = 1;
export const feedKind = 2;
export const soundKind = 3;

const frameHeaderBytes = 7;
const patchHeaderBytes = 13;

export function parseFrame(data: ArrayBuffer): Frame {
  const view = new DataView(data);
  const patches: Patch[] = [];
  let at = frameHeaderBytes;
  while (patches.length < view.getUint16(5)) {
    const length = view.getUint32(at + 9);
    patches.push({
      x: view.getUint16(at),
      y: view.getUint16(at + 2),
      width: view.getUint16(at + 4),
      height: view.getUint16(at + 6),
      format: view.getUint8(at + 8),
      image: new DataView(data, at + patchHeaderBytes, length),
    });
    at += patchHeaderBytes + length;
  }
  return { width: view.getUint16(1), height: view.getUint16(3), patches };
}

export interface Piece {
  number: number;
  channels: Float32Array<ArrayBuffer>[];
}

export const sampleRate = 48_000;
export const pieceSamples = 960;

const pieceHeaderBytes = 2;

export function parsePiece(data: ArrayBuffer): Piece {
  const view = new DataView(data);
  const channel = (offset: number): Float32Array<ArrayBuffer> =>
    new Float32Array(pieceSamples).map((_, i) => view.getInt16(pieceHeaderBytes + 4 * i + offset, true) / 0x8000);
  return { number: view.getUint8(1), channels: [channel(0), channel(2)] };
}

/** Points a signed link at one of its rig's sockets. */
export function socketURL(link: string, route: "stream" | "terminal"): URL {
  const url = new URL(link, document.baseURI);
  url.protocol = url.protocol.replace("http", "ws");
  url.pathname = url.pathname.replace(/\/rig\/\w+\/([^/]+)$/, `/rig/${route}/$1`);
  return url;
}
