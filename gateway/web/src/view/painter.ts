import type { Frame } from "./protocol";

/** Draws frames in order, each as soon as it is decoded. */
export class Painter {
  readonly canvas = document.createElement("canvas");
  readonly #context = this.canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  #drawn: Promise<unknown> = Promise.resolve();

  /** Resolves once the frame is on the canvas. A patch that cannot be decoded is left out. */
  draw(frame: Frame): Promise<unknown> {
    const decoded = Promise.allSettled(frame.patches.map(({ image }) => createImageBitmap(image)));
    this.#drawn = this.#drawn.then(async () => this.#paint(frame, await decoded));
    return this.#drawn;
  }

  clear(): void {
    this.#drawn = this.#drawn.then(() => this.#context.reset());
  }

  #paint(frame: Frame, images: PromiseSettledResult<ImageBitmap>[]): void {
    const { canvas } = this;
    for (const [index, patch] of frame.patches.entries()) {
      const decoded = images[index];
      if (decoded?.status !== "fulfilled") continue;
      const image = decoded.value;
      // The canvas takes a lone picture's own size, so that it is scaled only once.
      const size = frame.patches.length === 1 ? image : frame;
      const whole = patch.width === frame.width && patch.height === frame.height;
      if (whole && (canvas.width !== size.width || canvas.height !== size.height)) {
        canvas.width = size.width;
        canvas.height = size.height;
      }
      this.#context.setTransform(canvas.width / frame.width, 0, 0, canvas.height / frame.height, 0, 0);
      this.#context.drawImage(image, patch.x, patch.y, patch.width, patch.height);
      image.close();
    }
  }
}
