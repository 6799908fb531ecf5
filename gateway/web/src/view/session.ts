import type { Problem } from "../common/rig";
import { Backlog } from "./backlog";
import { ClipboardBridge } from "./clipboard";
import { Connection, type Listener, type Renew } from "./connection";
import { Painter } from "./painter";
import {
  feedKind,
  frameKind,
  parseFrame,
  soundKind,
  type Acted,
  type Cursor,
  type Incoming,
  type Page,
  type Size,
  type State,
} from "./protocol";
import { Speaker } from "./speaker";
import { Transfers, type Notice } from "./transfers";

/** What a view shows, apart from its pixels. */
export interface Snapshot {
  connected: boolean;
  /** The socket has failed since it last worked. */
  retrying?: boolean;
  refusal?: Problem;
  state?: State;
  page?: Page;
  acted?: Acted;
  cursor?: Cursor;
  /** Unset until a frame is drawn. */
  screen?: Size;
  listening?: boolean;
  error?: Problem;
  notice?: Notice;
}

const smallestView = 16;
const largestView: Size = { width: 2560, height: 1600 };

/** One link's view of one rig, across reconnections. */
export class Session implements Listener {
  snapshot: Snapshot = { connected: false };
  readonly painter = new Painter();
  readonly feed = new Backlog();
  readonly connection: Connection;
  readonly clipboard = new ClipboardBridge(this);
  readonly transfers: Transfers;
  #visible = true;
  #view = largestView;
  #opens = 0;
  #speaker?: Speaker;

  constructor(
    link: string,
    renewer: () => Renew | undefined,
    linker: () => Renew | undefined,
    private readonly changed: () => void,
  ) {
    this.connection = new Connection(link, renewer, this);
    this.transfers = new Transfers(this, linker);
  }

  setVisible(visible: boolean): void {
    if (visible === this.#visible) return;
    this.#visible = visible;
    this.connection.send({ type: visible ? "resume" : "pause" });
  }

  /** Turning sound on works only during a click or a key press. */
  setListening(listening: boolean): void {
    if (listening === (this.#speaker !== undefined)) return;
    this.#speaker?.close();
    this.#speaker = listening ? new Speaker() : undefined;
    this.connection.send({ type: listening ? "unmute" : "mute" });
    this.update({ listening });
  }

  /** Asks for images no larger than this many CSS pixels need. */
  setRoom({ width, height }: Size): void {
    const fit = (pixels: number, most: number): number =>
      Math.min(Math.max(Math.ceil(pixels * devicePixelRatio), smallestView), most);
    this.#view = { width: fit(width, largestView.width), height: fit(height, largestView.height) };
    this.connection.send({ type: "view", ...this.#view });
  }

  update(change: Partial<Snapshot>): void {
    this.snapshot = { ...this.snapshot, ...change };
    this.changed();
  }

  opened(): void {
    this.#opens++;
    this.connection.send({ type: "view", ...this.#view });
    if (!this.#visible) this.connection.send({ type: "pause" });
    if (this.#speaker) this.connection.send({ type: "unmute" });
  }

  message(message: Incoming): void {
    switch (message.type) {
      case "state":
        if (message.private && !message.controlling) {
          this.painter.clear();
          this.update({ page: undefined });
        }
        return this.update({ state: message, connected: true, retrying: false, refusal: undefined });
      case "page":
        return this.update({ page: message });
      case "acted":
        return this.update({ acted: message });
      case "cursor":
        return this.update({ cursor: message });
      case "copied":
        return this.clipboard.taken();
      case "note":
        return this.update({ notice: { text: message.text } });
      case "error":
        return this.update({ error: message });
    }
  }

  binary(data: ArrayBuffer): void {
    const bytes = new Uint8Array(data);
    if (bytes[0] === frameKind) void this.#draw(data);
    if (bytes[0] === feedKind) this.feed.add(bytes.subarray(1));
    if (bytes[0] === soundKind) {
      this.connection.send({ type: "heard" });
      this.#speaker?.play(data);
    }
  }

  lost(): void {
    this.update({ connected: false, retrying: true });
  }

  refused(refusal: Problem): void {
    this.update({ connected: false, refusal });
  }

  async #draw(data: ArrayBuffer): Promise<void> {
    const socket = this.#opens;
    const frame = parseFrame(data);
    await this.painter.draw(frame);
    if (socket === this.#opens) this.connection.send({ type: "ack" });
    const { width, height } = frame;
    const { screen } = this.snapshot;
    if (screen?.width !== width || screen.height !== height) this.update({ screen: { width, height } });
  }
}
