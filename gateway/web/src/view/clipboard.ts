import { typeText } from "./keyboard";
import { base64Of, type Content, type Lanes, type Permission } from "./lanes";
import type { Action, Send } from "./protocol";
import type { Session } from "./session";

const secureAddress = /^(https:|file:|http:\/\/(([^/?#]+\.)?localhost|127(\.\d+){3}|\[::1\])(:\d+)?\/)/;

// The keys that copy go by the socket, so a read can overtake them.
const readDelaysMS = [150, 600, 1500];
/** How long after its keys a copy in a desktop still counts as the person's. */
const copyPatienceMS = 5000;
/** How long after those keys a paste waits to learn whether they copied. */
const copyAnswerMS = 1000;
const imageTypes = ["image/png", "image/jpeg"];

/** Browsers put no other type of image on a clipboard. */
async function asPNG({ media_type, base64 }: NonNullable<Content["image"]>): Promise<Blob> {
  const decoded = atob(base64);
  const image = new Blob([new Uint8Array(decoded.length).map((_, index) => decoded.charCodeAt(index))], { type: media_type });
  if (media_type === "image/png") return image;
  const bitmap = await createImageBitmap(image);
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  return canvas.convertToBlob();
}

async function writeOwn({ text, image }: Content): Promise<void> {
  const forms = {
    ...(text && { "text/plain": new Blob([text], { type: "text/plain" }) }),
    ...(image && { "image/png": asPNG(image) }),
  };
  await navigator.clipboard.write([new ClipboardItem(forms)]);
}

/** Carries the clipboard between the person and a session's rig. */
export class ClipboardBridge {
  /** After a copy in the rig, paste means the rig's clipboard until the person goes elsewhere. */
  newerInRig = false;
  /** Whether the person's keys go to the rig now. */
  attended = (): boolean => false;
  #queue = Promise.resolve();
  #queued = 0;
  #copies = 0;
  #pressedAt = -Infinity;
  #copyAnswered = Promise.resolve();
  #answerCopy?: () => void;

  constructor(private readonly session: Session) {}

  /** Gives a send whose input never overtakes a paste. */
  inOrder(send: Send): Send {
    return (input) => (this.#queued ? this.#enqueue(() => send(input)) : send(input));
  }

  /** Puts data on the rig's clipboard and presses chord, or types it where there is no clipboard. */
  paste(data: DataTransfer, chord: Action, send: Send): void {
    const { transfers } = this.session;
    const [text, files] = [data.getData("text/plain"), [...data.files]];
    const image = files.length === 1 ? files.find(({ type }) => imageTypes.includes(type)) : undefined;
    if (!transfers.available) return typeText(text, send);
    const carry = async (lanes: Lanes): Promise<void> => {
      if ((await lanes.permission()).to_rig === "deny") throw new Error("you have turned off pasting into rigs");
      if (text && !this.#reachable) return typeText(text, send);
      await lanes.write({
        text,
        image: image && { media_type: image.type, base64: base64Of(new Uint8Array(await image.arrayBuffer())) },
      });
      send(chord);
    };
    this.#enqueue(async () => {
      await this.#copyAnswered;
      if (this.newerInRig) send(chord);
      else if (files.length && !image) void transfers.drop(files);
      else if (text || image) await transfers.attempt(carry);
    });
  }

  /** Follows the keys that copy or cut. */
  copyPressed(): void {
    const kind = this.session.snapshot.state?.kind;
    if (kind === "browser") {
      this.newerInRig = true;
      if (this.#reachable) void this.copyOut(readDelaysMS);
    } else if (kind === "desktop") {
      // There they may only interrupt a program, so a desktop says when they copied.
      this.#pressedAt = performance.now();
      this.#copyAnswered = new Promise((answer) => setTimeout((this.#answerCopy = answer), copyAnswerMS));
    }
  }

  /** Follows a program's taking of a desktop's clipboard. Only the person's own keys bring it out. */
  taken(): void {
    this.newerInRig ||= this.attended();
    this.#answerCopy?.();
    if (performance.now() - this.#pressedAt < copyPatienceMS) void this.copyOut();
    this.#pressedAt = -Infinity;
  }

  /** Brings the rig's clipboard to the person's, if they allow it. It looks again after each delay. */
  copyOut(delaysMS = [0], answer?: Permission["from_rig"]): Promise<void> {
    const { transfers } = this.session;
    const copy = ++this.#copies;
    return transfers.attempt(async (lanes) => {
      if ((await lanes.permission(answer && { from_rig: answer })).from_rig === "ask") return this.#ask();
      let last: string | undefined;
      for (const delay of delaysMS) {
        await new Promise((resume) => setTimeout(resume, delay));
        if (copy !== this.#copies) return;
        const content = await lanes.read("clipboard");
        const seen = JSON.stringify(content);
        if (seen !== last && copy === this.#copies) await this.#accept(content, lanes);
        if (last !== undefined && seen !== last) return;
        last = seen;
      }
    });
  }

  /** A browser gives only a secure page a clipboard. */
  get #reachable(): boolean {
    const { state, page } = this.session.snapshot;
    return state?.kind === "desktop" || secureAddress.test(page?.url ?? "");
  }

  #ask(): void {
    const { transfers } = this.session;
    const allow = (answer: Permission["from_rig"]) => (): void => {
      transfers.show();
      void this.copyOut([0], answer);
    };
    transfers.show({
      text: "Let what you copy in a rig reach your own clipboard?",
      choices: { "Allow for ten minutes": allow("ten_minutes"), "Always allow": allow("always") },
    });
  }

  async #accept(content: Content, lanes: Lanes): Promise<void> {
    const { transfers } = this.session;
    if (content.files) transfers.offer("Copied in the rig. Click to save:", content.files, lanes);
    if (!content.text && !content.image) return;
    // Some browsers write only straight after a click.
    const retry = (): void =>
      void writeOwn(content).then(
        () => transfers.show(),
        () => transfers.refuse("your browser does not let this page write to your clipboard"),
      );
    await writeOwn(content).catch(
      () => content.files ?? transfers.show({ text: "Your browser needs a click to copy.", choices: { Copy: retry } }),
    );
  }

  #enqueue(step: () => void | Promise<void>): void {
    this.#queued++;
    this.#queue = this.#queue.then(step).finally(() => this.#queued--);
  }
}
