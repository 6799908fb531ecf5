import type { Frame, Patch } from "./protocol";

const mediaTypes: Record<number, string> = { 1: "image/jpeg", 2: "image/png" };
const copyFormat = 3;
const fillFormat = 4;
const planesFormat = 5;

async function decodePlanes({ width, height, image }: Patch): Promise<ImageBitmap> {
  const inflated = new Blob([image]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  const planes = new DataView(await new Response(inflated).arrayBuffer());
  const picture = new ImageData(width, height);
  const count = width * height;
  for (let at = 0; at < count; at++) {
    const green = planes.getUint8(at);
    const colour = (plane: number): number => (planes.getUint8(plane * count + at) + green) % 256;
    picture.data.set([colour(1), green, colour(2), 255], 4 * at);
  }
  return createImageBitmap(picture);
}

function decode(patch: Patch): Promise<ImageBitmap | DataView> {
  const { format, image } = patch;
  if (format === planesFormat) return decodePlanes(patch);
  const type = mediaTypes[format];
  return type ? createImageBitmap(new Blob([image], { type })) : Promise.resolve(image);
}

/** Draws frames in order, each as soon as it is decoded. */
export class Painter {
  readonly canvas = document.createElement("canvas");
  readonly #context = this.canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  #drawn: Promise<unknown> = Promise.resolve();

  /** Resolves once the frame is on the canvas. A patch that cannot be decoded is left out. */
  draw(frame: Frame): Promise<unknown> {
    const decoded = Promise.allSettled(frame.patches.map(decode));
    this.#drawn = this.#drawn.then(async () => this.#paint(frame, await decoded));
    return this.#drawn;
  }

  clear(): void {
    this.#drawn = this.#drawn.then(() => this.#context.reset());
  }

  #paint(frame: Frame, images: PromiseSettledResult<ImageBitmap | DataView>[]): void {
    const { canvas } = this;
    for (const [index, patch] of frame.patches.entries()) {
      const decoded = images[index];
      if (decoded?.status !== "fulfilled") continue;
      const image = decoded.value;
      // The canvas takes a lone picture's own size, so that it is scaled only once.
      const size = frame.patches.length === 1 && image instanceof ImageBitmap ? image : frame;
      const whole = patch.width === frame.width && patch.height === frame.height;
      if (whole && (canvas.width !== size.width || canvas.height !== size.height)) {
        canvas.width = size.width;
        canvas.height = size.height;
      }
      this.#context.setTransform(canvas.width / frame.width, 0, 0, canvas.height / frame.height, 0, 0);
      this.#paintPatch(patch, image);
    }
  }

  #paintPatch({ x, y, width, height, format }: Patch, image: ImageBitmap | DataView): void {
    if (image instanceof ImageBitmap) {
      this.#context.drawImage(image, x, y, width, height);
      image.close();
    } else if (format === copyFormat) {
      this.#context.drawImage(this.canvas, image.getUint16(0), image.getUint16(2), width, height, x, y, width, height);
    } else if (format === fillFormat) {
      this.#context.fillStyle = `rgb(${image.getUint8(0)} ${image.getUint8(1)} ${image.getUint8(2)})`;
      this.#context.fillRect(x, y, width, height);
    }
  }
}
