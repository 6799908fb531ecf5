// Keeps each tab's keys and buttons, and takes input to the frame that it is for,
// whatever process that is in.
import { keyData } from "chrome://remote/content/shared/webdriver/KeyData.sys.mjs";

/**
 * @typedef {object} Input
 * @property {string} type the DOM event's
 * @property {number} x
 * @property {number} y
 * @property {number} button
 * @property {number} [buttons]
 * @property {string} key
 */

/** MouseEvent.buttons, by MouseEvent.button. */
const BUTTON_FLAGS = [1, 4, 2];
const SECONDARY = 2;

/**
 * @param {Gecko} context
 * @param {string} name
 * @param {object} [data]
 * @returns {Promise<Gecko>} the frame's answer, or nothing if its document goes first
 */
export async function ask(context, name, data) {
  try {
    return await context?.currentWindowGlobal?.getActor("Rigs").sendQuery(name, data);
  } catch (error) {
    if (error.name !== "AbortError" && error.name !== "InvalidStateError") throw error;
    return undefined;
  }
}

/** @type {WeakMap<object, Devices>} */
const byBrowser = new WeakMap();

export class Devices {
  /** @type {Set<string>} */
  #keys = new Set();
  #buttons = 0;
  /** @type {Gecko} */
  #browser;
  /** Settles once the page has handled the latest input. */
  handled = Promise.resolve();

  /** @param {Gecko} browser */
  constructor(browser) {
    this.#browser = browser;
  }

  /**
   * @param {Gecko} browser
   * @returns {Devices}
   */
  static of(browser) {
    const devices = byBrowser.get(browser) ?? new Devices(browser);
    byBrowser.set(browser, devices);
    return devices;
  }

  /** @param {Input} input */
  async perform(input) {
    const { type, key, button } = input;
    const repeat = type === "keydown" && this.#keys.has(key);
    if (type === "keydown") this.#keys.add(key);
    if (type === "keyup") this.#keys.delete(key);
    if (type === "mousedown") this.#buttons |= BUTTON_FLAGS[button];
    if (type === "mouseup") this.#buttons &= ~BUTTON_FLAGS[button];
    const event = {
      ...input,
      ...this.#describe(key),
      repeat,
      buttons: this.#buttons,
      altKey: this.#keys.has("Alt"),
      ctrlKey: this.#keys.has("Control"),
      metaKey: this.#keys.has("Meta"),
      shiftKey: this.#keys.has("Shift"),
    };
    await (this.handled = this.#deliver(event));
    if (type === "mousedown" && button === SECONDARY) await this.#deliver({ ...event, type: "contextmenu" });
  }

  /**
   * @param {string} key
   * @returns {{key: string, printable: boolean, code?: string}}
   */
  #describe(key) {
    if ([...key].length !== 1) return { key, printable: false };
    const typed = this.#keys.has("Shift") ? keyData.getShiftedKey(key) : key;
    return { key: typed, printable: true, code: keyData.getData(typed).code };
  }

  /** @param {Input} event */
  async #deliver(event) {
    let next = { frame: this.#browser.browsingContext, x: event.x, y: event.y };
    while (next) next = await ask(next.frame, "input", { ...event, x: next.x, y: next.y });
  }
}
