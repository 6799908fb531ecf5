// Headless Firefox fires dragstart, but has no drag service to carry the drag
// further. This does so, within one document.

/** @typedef {import("./input.mjs").Input} Input */

/** The effect that a drop has unless the page chooses, by effectAllowed. */
const DEFAULT_EFFECTS = { none: "none", link: "link", linkMove: "link", move: "move" };

export class Drag {
  /** @type {Gecko} */
  #source;
  /** @type {DataTransfer} */
  #data;
  /** @type {Gecko} */
  #target = null;
  #accepted = false;

  /** @param {Gecko} start a dragstart event, while it is dispatched */
  constructor(start) {
    this.#source = start.composedTarget;
    this.#data = start.dataTransfer.mozCloneForEvent("drop");
  }

  /**
   * @param {Gecko} view
   * @param {() => void} move sends a mousemove
   * @returns {Drag | null} the drag that the move began, if any
   */
  static begunBy(view, move) {
    let drag = null;
    /** @param {Gecko} event */
    const started = (event) => {
      if (event.isTrusted && !event.defaultPrevented) drag = new Drag(event);
    };
    // The system group hears an event after all of the page's listeners.
    view.addEventListener("dragstart", started, { mozSystemGroup: true });
    try {
      move();
    } finally {
      view.removeEventListener("dragstart", started, { mozSystemGroup: true });
    }
    return drag;
  }

  /**
   * @param {Gecko} element
   * @param {Input} input
   */
  over(element, input) {
    this.#fire(this.#source, "drag", input);
    this.#data.dropEffect = /** @type {Gecko} */ (DEFAULT_EFFECTS)[this.#data.effectAllowed] ?? "copy";
    if (element !== this.#target) {
      this.#fire(element, "dragenter", input, this.#target);
      this.#fire(this.#target, "dragleave", input, element);
      this.#target = element;
    }
    this.#accepted = this.#fire(element, "dragover", input) && this.#data.dropEffect !== "none";
  }

  /** @param {Input} input */
  finish(input) {
    if (!this.#accepted) this.#data.dropEffect = "none";
    this.#fire(this.#target, this.#accepted ? "drop" : "dragleave", input);
    this.#fire(this.#source, "dragend", input);
  }

  /**
   * @param {Gecko} element
   * @param {string} type
   * @param {Input} input
   * @param {Gecko} [relatedTarget]
   * @returns {boolean} whether the page cancelled the event
   */
  #fire(element, type, input, relatedTarget = null) {
    if (!element) return false;
    const view = element.documentGlobal;
    const where = { view, relatedTarget, clientX: input.x, clientY: input.y };
    const event = new view.DragEvent(type, { ...input, ...where, dataTransfer: this.#data, bubbles: true, cancelable: true, composed: true });
    return !element.dispatchEvent(event);
  }
}
