import { pixelAt } from "./pointer";
import type { Send } from "./protocol";
import type { Session } from "./session";

// The drag may not have begun in the rig when the pointer first leaves.
const lookDelaysMS = [0, 300, 1000];

/** Sends the files that are dropped on stage. */
export function acceptDrops(stage: HTMLElement, session: Session): () => void {
  const listeners = new AbortController();
  const { transfers } = session;
  const hasFiles = (event: DragEvent): boolean => transfers.available && !!event.dataTransfer?.types.includes("Files");

  function drop(event: DragEvent): void {
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    const { state, screen } = session.snapshot;
    if (!state?.controlling) return transfers.refuse("take control before dropping files");
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory))
      return transfers.refuse("a folder cannot be dropped; drop its files, or an archive");
    void transfers.drop([...event.dataTransfer.files], screen && pixelAt(event, session.painter.canvas, screen));
    stage.querySelector<HTMLElement>(".screen textarea")?.focus({ preventScroll: true });
  }

  stage.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault(), { signal: listeners.signal });
  stage.addEventListener("drop", drop, { signal: listeners.signal });
  return () => listeners.abort();
}

/** Offers the files that a drag carries over a desktop's edge. */
export function watchDragOut(picture: HTMLElement, session: Session, send: Send, signal: AbortSignal): void {
  let press: { looked: boolean } | undefined;

  async function move({ clientX: x, clientY: y }: PointerEvent): Promise<void> {
    const [held, box] = [press, picture.getBoundingClientRect()];
    if (!held || held.looked || (x >= box.left && x < box.right && y >= box.top && y < box.bottom)) return;
    held.looked = true;
    for (const delay of lookDelaysMS) {
      await new Promise((resume) => setTimeout(resume, delay));
      if (held !== press) return;
      // Letting go would otherwise move the files to whatever lies at the edge.
      if (await session.transfers.takeDragged()) return send({ action: "key", key: "Escape" });
    }
  }

  picture.addEventListener("pointerdown", ({ button }) => (press = button === 0 ? { looked: false } : undefined), { signal });
  picture.addEventListener("lostpointercapture", () => (press = undefined), { signal });
  picture.addEventListener("pointermove", (event) => void move(event), { signal });
}
