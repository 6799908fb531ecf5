// Reads and points at the picture of a 1280×800 rig.
import { eventually } from "./harness.js";

/** Waits until the bottom of the picture has a colour such as [255, 0, 0]. */
export function seeColour(view, colour) {
  const read = (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(canvas.width * 0.6, canvas.height * 0.9, 1, 1);
    return [...data.slice(0, 3)].map((level) => (level > 127 ? 255 : 0));
  };
  return eventually(() => view.locator("canvas").evaluate(read), colour);
}

/** Gives where a pixel of the rig is on the page. */
export async function pointOf(page, x, y) {
  const box = await page.locator("canvas").boundingBox();
  return [box.x + (x / 1280) * box.width, box.y + (y / 800) * box.height];
}

export const near = (got, wanted) => got?.every((value, index) => Math.abs(value - wanted[index]) <= 3);
