// The display's own pointer, for what WebDriver's cannot do.
import Gdk from "gi://Gdk?version=3.0";
import GLib from "gi://GLib";

import { roundTrip } from "./scripts.js";

/** @typedef {import("./tab.js").Tab} Tab */

/** @type {Record<string, number>} */
const masks = {
  Shift: Gdk.ModifierType.SHIFT_MASK,
  Control: Gdk.ModifierType.CONTROL_MASK,
  Alt: Gdk.ModifierType.MOD1_MASK,
  Meta: Gdk.ModifierType.META_MASK,
};

/** @type {Promise<void> | null} */
let dragEnd = null;
/** @type {GObject} */
let dragContext = null;
/** How many more moves a target gets in which to accept a drop. */
const acceptMoves = 30;

/** @param {Tab} tab */
export function watchDrags(tab) {
  let end = () => {};
  tab.on("drag-begin", (/** @type {GObject} */ context) => {
    dragContext = context;
    dragEnd = new Promise((resolve) => (end = resolve));
  });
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
    await roundTrip(tab);
  }
}

/**
 * Moves a drag-and-drop, if one is under way, and drops it if asked. GTK does
 * not hear WebDriver's pointer during one.
 * @param {Tab} tab
 * @param {{x: number, y: number, drop: boolean}} to
 * @returns {Promise<void>}
 */
export async function followDrag(tab, { x, y, drop }) {
  await roundTrip(tab);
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
  // Its answer crosses two processes, and GTK cancels a drop that comes first.
  for (let move = 0; move < acceptMoves && !dragContext.get_selected_action(); move += 2) {
    await moveTo(x + 1, y);
    await moveTo(x, y);
  }
  const ended = dragEnd;
  Gdk.test_simulate_button(tab.view.get_window(), x, y, Gdk.BUTTON_PRIMARY, 0, Gdk.EventType.BUTTON_RELEASE);
  await ended;
  await flush(tab);
}

/**
 * Presses or releases a button, which is numbered as in the DOM.
 * @param {Tab} tab
 * @param {{x: number, y: number, button: number, down: boolean, keys: Record<string, true>}} event
 * @returns {Promise<void>}
 */
export function button(tab, { x, y, button, down, keys }) {
  const modifiers = Object.keys(keys).reduce((all, key) => all | (masks[key] ?? 0), 0);
  Gdk.test_simulate_button(tab.view.get_window(), x, y, button + 1, modifiers, down ? Gdk.EventType.BUTTON_PRESS : Gdk.EventType.BUTTON_RELEASE);
  return flush(tab);
}
