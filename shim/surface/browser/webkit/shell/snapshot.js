import Gdk from "gi://Gdk?version=3.0";
import GdkPixbuf from "gi://GdkPixbuf";
import Gio from "gi://Gio";
import GLib from "gi://GLib";
import WebKit from "gi://WebKit2?version=4.1";

import { Refusal } from "./link.js";
import { run } from "./scripts.js";

Gio._promisify(WebKit.WebView.prototype, "get_snapshot");

/** @typedef {import("./tab.js").Tab} Tab */
/** @typedef {{X: number, Y: number, Width: number, Height: number, Beyond: boolean, Stitch: boolean}} Clip */
/** @typedef {{x: number, y: number}} Position */

/**
 * Paints the viewport, or a part of the document, afresh.
 * @param {Tab} tab
 * @param {Clip | null} clip
 * @returns {Promise<string>} a PNG file in base64
 */
export async function snapshot(tab, clip) {
  const pixels = await (clip ? paintPart(tab, clip) : paint(tab, WebKit.SnapshotRegion.VISIBLE));
  const [, png] = pixels.save_to_bufferv("png", ["compression"], ["1"]);
  return GLib.base64_encode(png);
}

/**
 * @param {Tab} tab
 * @param {number} region
 * @param {number[]} [part] x, y, width and height within the region
 * @returns {Promise<GObject>}
 */
async function paint(tab, region, part) {
  const surface = await tab.view.get_snapshot(region, WebKit.SnapshotOptions.INCLUDE_SELECTION_HIGHLIGHTING, null).catch(() => {
    throw new Refusal("gone");
  });
  const pixels = Gdk.pixbuf_get_from_surface(surface, ...(part ?? [0, 0, surface.getWidth(), surface.getHeight()]));
  surface.finish();
  return pixels;
}

/**
 * @param {Tab} tab
 * @param {{left: number, top: number}} [to] where to scroll first
 * @returns {Promise<Position>}
 */
async function layout(tab, to) {
  const body = `scrollTo({ ...${JSON.stringify(to)}, behavior: "instant" });
    return JSON.stringify({ x: Math.round(scrollX), y: Math.round(scrollY) });`;
  return JSON.parse(String(await run(tab, body)));
}

/**
 * @param {Tab} tab
 * @param {Clip} clip
 * @returns {Promise<GObject>}
 */
async function paintPart(tab, clip) {
  const { x, y } = await layout(tab);
  if (!clip.Beyond) return paint(tab, WebKit.SnapshotRegion.VISIBLE, [clip.X - x, clip.Y - y, clip.Width, clip.Height]);
  if (!clip.Stitch) return paint(tab, WebKit.SnapshotRegion.FULL_DOCUMENT, [clip.X, clip.Y, clip.Width, clip.Height]);
  try {
    return await stitch(tab, clip);
  } finally {
    await layout(tab, { left: x, top: y });
  }
}

/**
 * Scrolls through a part of a document that is too large to paint whole.
 * @param {Tab} tab
 * @param {Clip} clip
 * @returns {Promise<GObject>}
 */
async function stitch(tab, clip) {
  const whole = GdkPixbuf.Pixbuf.new(GdkPixbuf.Colorspace.RGB, true, 8, clip.Width, clip.Height);
  const step = tab.view.get_allocation();
  for (let top = 0; top < clip.Height; top += step.height) {
    for (let left = 0; left < clip.Width; left += step.width) {
      const at = await layout(tab, { left: clip.X + left, top: clip.Y + top });
      const size = [Math.min(step.width, clip.Width - left), Math.min(step.height, clip.Height - top)];
      const piece = await paint(tab, WebKit.SnapshotRegion.VISIBLE, [clip.X + left - at.x, clip.Y + top - at.y, ...size]);
      piece.copy_area(0, 0, ...size, whole, left, top);
    }
  }
  return whole;
}
