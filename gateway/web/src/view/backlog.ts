import type { Terminal } from "@xterm/xterm";

// This is more than the emulator's scrollback holds.
const maxWaitingBytes = 2 << 20;

/** Output on its way to an emulator. A guest can write faster than that draws, so the oldest is dropped. */
export class Backlog {
  #waiting: Uint8Array[] = [];
  #waitingBytes = 0;
  #terminal?: Terminal;
  #writing = false;

  drainTo(terminal: Terminal): void {
    this.#terminal = terminal;
    this.#drain();
  }

  add(bytes: Uint8Array): void {
    this.#waiting.push(bytes);
    this.#waitingBytes += bytes.length;
    while (this.#waitingBytes > maxWaitingBytes) this.#waitingBytes -= this.#waiting.shift()?.length ?? 0;
    if (!this.#writing) this.#drain();
  }

  readonly #drain = (): void => {
    const terminal = this.#terminal;
    this.#writing = terminal !== undefined && this.#waiting.length > 0;
    if (!terminal || !this.#writing) return;
    const batch = this.#waiting.splice(0);
    this.#waitingBytes = 0;
    for (const bytes of batch) terminal.write(bytes, bytes === batch.at(-1) ? this.#drain : undefined);
  };
}
