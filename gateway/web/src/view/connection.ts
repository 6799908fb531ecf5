import type { Problem } from "../common/rig";
import { socketURL, type Incoming, type Outgoing } from "./protocol";

export type Renew = () => Promise<string>;

export interface Listener {
  opened(): void;
  message(message: Incoming): void;
  binary(data: ArrayBuffer): void;
  /** The socket is down, and another try is coming. */
  lost(): void;
  /** No further try can succeed with this link. */
  refused(problem: Problem): void;
}

const firstRetryMS = 250;
const lastRetryMS = 10_000;
const probeTimeoutMS = 5000;
const renewalFallbackMS = 30_000;
/** A socket that fails sooner does not reset the backoff. */
const steadyMS = 5000;
const rigEnded = 1000;
const finalCodes = new Set(["unauthenticated", "forbidden", "not_found", "rig_closed", "unsupported"]);

/** Keeps a stream socket open: it reconnects with backoff and renews its link. */
export class Connection {
  /** Hears the query of each fresh link, for other sockets that live by it. */
  readonly followers = new Set<(query: string) => void>();
  #socket?: WebSocket;
  #failures = 0;
  #expiresAt = "";
  #retry?: number;
  #renewal?: number;
  #closed = false;

  constructor(
    public link: string,
    private readonly renewer: () => Renew | undefined,
    private readonly listener: Listener,
  ) {}

  open(): void {
    let socket: WebSocket;
    try {
      socket = this.#socket = new WebSocket(socketURL(this.link, "stream"));
    } catch (error) {
      this.listener.refused({ code: "invalid", detail: String(error) });
      return;
    }
    socket.binaryType = "arraybuffer";
    let openedAt = Infinity;
    socket.onopen = () => {
      openedAt = performance.now();
      this.listener.opened();
    };
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === "string") this.#receive(JSON.parse(data) as Incoming);
      else this.listener.binary(data);
    };
    socket.onclose = ({ code }) => {
      clearTimeout(this.#renewal);
      this.#expiresAt = "";
      if (performance.now() - openedAt > steadyMS) this.#failures = 0;
      if (code !== rigEnded && !this.#closed) void this.#recover();
    };
  }

  readonly send = (message: Outgoing): void => {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  };

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
    clearTimeout(this.#renewal);
    this.#socket?.close();
  }

  #receive(message: Incoming): void {
    if (message.type === "state" && message.expires_at !== this.#expiresAt) {
      this.#expiresAt = message.expires_at;
      this.#planRenewal();
    }
    this.listener.message(message);
  }

  // Halving what is left retries a failed renewal, and absorbs a clock that runs late.
  #planRenewal(): void {
    const left = Date.parse(this.#expiresAt) - Date.now();
    clearTimeout(this.#renewal);
    this.#renewal = setTimeout(
      () => {
        this.#planRenewal();
        void this.#renew();
      },
      left > 0 ? Math.max(left / 2, firstRetryMS) : renewalFallbackMS,
    );
  }

  async #renew(): Promise<boolean> {
    try {
      const link = await this.renewer()?.();
      if (link === undefined) return false;
      this.link = link;
      const query = socketURL(link, "stream").search.slice(1);
      this.send({ type: "renew", query });
      this.followers.forEach((follow) => follow(query));
      return true;
    } catch {
      return false;
    }
  }

  async #recover(): Promise<void> {
    this.listener.lost();
    const problem = await this.#probe();
    const renewable = problem?.code === "unauthenticated" && this.renewer() !== undefined;
    const renewed = renewable && !this.#closed && (await this.#renew());
    if (this.#closed) return;
    if (problem && finalCodes.has(problem.code) && !renewed) {
      this.listener.refused(problem);
      if (!renewable) return;
    }
    const delay = Math.min(firstRetryMS * 2 ** this.#failures++, lastRetryMS);
    this.#retry = setTimeout(() => this.open(), delay * (0.5 + Math.random() / 2));
  }

  // A browser hides why a handshake failed, but shows the answer to a plain request.
  async #probe(): Promise<Problem | undefined> {
    const url = socketURL(this.link, "stream");
    url.protocol = url.protocol.replace("ws", "http");
    try {
      const response = await fetch(url, { credentials: "omit", signal: AbortSignal.timeout(probeTimeoutMS) });
      return (await response.json()) as Problem;
    } catch {
      return undefined;
    }
  }
}
