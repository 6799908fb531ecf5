// Once a page starts a drag-and-drop, GTK follows the display's own pointer and
// no longer hears WebDriver's. So that pointer is made to do the same.
import Gdk from "gi://Gdk?version=3.0";
import GLib from "gi://GLib";

import { run } from "./scripts.js";

/** @typedef {import("./tab.js").Tab} Tab */

/** @type {Promise<void> | null} */
let dragEnd = null;

/** @param {Tab} tab */
export function watchDrags(tab) {
  let end = () => {};
  tab.on("drag-begin", () => (dragEnd = new Promise((resolve) => (end = resolve))));
  tab.on("drag-end", () => {
    dragEnd = null;
    end();
  });
}

/**
 * Waits for what is on its way through the display and the page.
 * @param {Tab} tab
 */
async function flush(tab) {
  for (let hop = 0; hop < 2; hop++) {
    tab.view.get_display().sync();
    await new Promise((resolve) => GLib.idle_add(GLib.PRIORITY_LOW, () => resolve(null)));
    await run(tab, "");
  }
}

/**
 * Moves a drag, if one is under way, and drops it if asked.
 * @param {Tab} tab
 * @param {{x: number, y: number, drop: boolean}} to
 * @returns {Promise<void>}
 */
export async function followDrag(tab, { x, y, drop }) {
  await run(tab, "");
  if (!dragEnd) return;
  const pointer = tab.view.get_display().get_default_seat().get_pointer();
  const moveTo = async (/** @type {number} */ left, /** @type {number} */ top) => {
    pointer.warp(tab.view.get_screen(), left, top);
    await flush(tab);
  };
  // A target accepts on dragover, which takes a second move.
  if (drop) await moveTo(x + 1, y);
  await moveTo(x, y);
  if (!drop) return;
  const ended = dragEnd;
  Gdk.test_simulate_button(tab.view.get_window(), x, y, Gdk.BUTTON_PRIMARY, 0, Gdk.EventType.BUTTON_RELEASE);
  await ended;
  await flush(tab);
  // Left over the page, it would hover there.
  pointer.warp(tab.view.get_screen(), 9999, 9999);
}
