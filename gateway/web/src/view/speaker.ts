import { parsePiece, pieceSamples, sampleRate } from "./protocol";

/** How far ahead sound starts, to ride out uneven arrival. */
const leadSamples = 4 * pieceSamples;
/** A piece that would wait longer is dropped, so the delay never grows past this. */
const mostLeadSamples = 12 * pieceSamples;
const numberCount = 256;

/** Plays a rig's sound. Make it during a click, or the browser keeps it silent. */
export class Speaker {
  // Buffers need no worklet, which a page's content security policy could forbid.
  readonly #context = new AudioContext({ sampleRate });
  /** Where the last piece ends, in samples of the context's clock. */
  #end = 0;
  #number = 0;

  play(data: ArrayBuffer): void {
    const { number, channels } = parsePiece(data);
    const skipped = (number - this.#number - 1 + numberCount) % numberCount;
    this.#number = number;
    const now = Math.ceil(this.#context.currentTime * sampleRate);
    // Pieces that were left out keep their time, so a short silence keeps its length.
    const inStep = this.#end + skipped * pieceSamples;
    const start = inStep > now && inStep <= now + mostLeadSamples ? inStep : Math.max(this.#end, now + leadSamples);
    if (start > now + mostLeadSamples) return;

    const buffer = this.#context.createBuffer(channels.length, pieceSamples, sampleRate);
    channels.forEach((samples, channel) => buffer.copyToChannel(samples, channel));
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    source.start(start / sampleRate);
    this.#end = start + pieceSamples;
  }

  close(): void {
    void this.#context.close();
  }
}
