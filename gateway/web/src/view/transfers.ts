import type { Renew } from "./connection";
import { Lanes, type Dropped } from "./lanes";
import type { Session } from "./session";

/** What the view says of a transfer. */
export interface Notice {
  text: string;
  /** How much has been sent, from 0 to 1. */
  progress?: number;
  files?: { name: string; url: string }[];
  choices?: Record<string, () => void>;
}

const mebibyte = 1 << 20;
const limits = { files: 64, fileMiB: 256, dropMiB: 512 };

function checkDrop(files: File[]): void {
  const large = files.find(({ size }) => size > limits.fileMiB * mebibyte);
  if (large) throw new Error(`the file ${large.name} is larger than ${limits.fileMiB} MiB`);
  if (files.length > limits.files || files.reduce((sum, { size }) => sum + size, 0) > limits.dropMiB * mebibyte)
    throw new Error(`a drop takes at most ${limits.files} files and ${limits.dropMiB} MiB`);
}

function describe({ files, delivery, note }: Dropped): string {
  const path = files[0]?.guest_path ?? "";
  const saved =
    files.length === 1 ? `Saved as ${path}.` : `Saved ${files.length} files in ${path.slice(0, path.lastIndexOf("/"))}.`;
  if (note) return `${saved} The drop went no further: ${note}`;
  return saved + { folder: "", drop_event: " Dropped on the page.", clipboard: " Press Ctrl+V to paste." }[delivery];
}

/** Moves files into and out of a session's rig. */
export class Transfers {
  #dropping = false;

  constructor(
    private readonly session: Session,
    private readonly linker: () => Renew | undefined,
  ) {}

  /** The page has given a way to get files links. */
  get available(): boolean {
    return this.linker() !== undefined;
  }

  /** Runs work by a fresh link, and shows its failure. */
  async attempt(work: (lanes: Lanes) => Promise<void>): Promise<void> {
    try {
      const link = await this.linker()?.();
      if (link) await work(new Lanes(link));
    } catch (error) {
      this.refuse(error instanceof Error ? error.message : String(error));
    }
  }

  refuse(detail: string): void {
    this.session.update({ error: { code: "action_failed", detail } });
  }

  show(notice?: Notice): void {
    this.session.update({ notice });
  }

  offer(text: string, paths: string[], lanes: Lanes): void {
    this.show({ text, files: paths.map((path) => ({ name: path.slice(path.lastIndexOf("/") + 1), url: lanes.fileURL(path) })) });
  }

  async drop(files: File[], at?: [number, number]): Promise<void> {
    if (this.#dropping) return this.refuse("another drop is still on its way");
    this.#dropping = true;
    await this.attempt(async (lanes) => {
      checkDrop(files);
      const form = new FormData();
      at?.forEach((value, axis) => form.append(axis ? "y" : "x", String(value)));
      for (const file of files) form.append("file", file);
      const text = `Sending ${files.length === 1 ? files[0]?.name : `${files.length} files`}`;
      const sending = lanes.drop(form, (call) => {
        const report = (progress: number): void => this.show({ text, progress, choices: { Cancel: () => call.abort() } });
        call.upload.onprogress = ({ loaded, total }) => report(loaded / total);
        report(0);
      });
      const dropped = await sending.finally(() => this.show());
      this.session.clipboard.newerInRig ||= dropped.delivery === "clipboard";
      this.show({ text: describe(dropped) });
    });
    this.#dropping = false;
  }

  /** Offers the files that the held button drags, and reports whether there are any. */
  async takeDragged(): Promise<boolean> {
    let paths: string[] = [];
    await this.attempt(async (lanes) => {
      paths = (await lanes.read("xdnd")).files ?? [];
      if (paths.length) this.offer("Click to save, or drag on:", paths, lanes);
    });
    return paths.length > 0;
  }

  listDownloads(): Promise<void> {
    return this.attempt(async (lanes) => {
      const { files, in_progress } = await lanes.downloads();
      const text = `${files.length} downloaded${in_progress ? `, ${in_progress} in progress` : ""}`;
      this.offer(
        text,
        files.map(({ path }) => path),
        lanes,
      );
    });
  }
}
