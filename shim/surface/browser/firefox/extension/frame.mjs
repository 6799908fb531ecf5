// Runs beside each document, in its process. Input starts here and not in the
// browser's window, so it can never reach Firefox's menus or address bar.
import { event as synthesize } from "chrome://remote/content/shared/webdriver/Event.sys.mjs";
import { Drag } from "./drag.mjs";

/** @typedef {import("./input.mjs").Input} Input */
/** @typedef {{frame: Gecko, x: number, y: number}} Inner a child frame, and a point in its viewport */

/** @returns {Promise<void>} once the tasks that are queued now have run */
const nextTask = () => new Promise((resolve) => Services.tm.dispatchToMainThread(resolve));

/**
 * The compositor does the scrolling, and tells the page afterwards.
 * @param {Gecko} view
 */
async function scrollArrived(view) {
  await ChromeUtils.endWheelTransaction(view);
  if (!view.windowUtils.flushApzRepaints()) return;
  await new Promise((resolve) => Services.obs.addObserver(function flushed() {
    Services.obs.removeObserver(flushed, "apz-repaints-flushed");
    resolve(undefined);
  }, "apz-repaints-flushed"));
}

/**
 * @param {Gecko} element
 * @param {number} x
 * @param {number} y
 * @returns {{x: number, y: number}} the viewport's point, in the element's content box before any transform
 */
function pointWithin(element, x, y) {
  const [quad] = element.getBoxQuads({ box: "content" });
  if (!quad) return { x, y };
  const { p1: origin, p2: right, p4: down } = quad;
  const [own] = element.getBoxQuads({ box: "content", relativeTo: element });
  const { width, height } = own.getBounds();
  const across = [(right.x - origin.x) / width, (right.y - origin.y) / width];
  const along = [(down.x - origin.x) / height, (down.y - origin.y) / height];
  const point = new element.documentGlobal.DOMMatrix([...across, ...along, origin.x, origin.y]).inverse().transformPoint({ x, y });
  return Number.isFinite(point.x + point.y) ? { x: point.x, y: point.y } : { x, y };
}

export class RigsChild extends JSWindowActorChild {
  /**
   * While a button is down, the element that it went down on has the mouse.
   * @type {Gecko}
   */
  #pressed = null;
  /** @type {Drag | null} */
  #drag = null;

  /** @param {Event} event */
  handleEvent(event) {
    if (event.target === this.document && !this.browsingContext.parent) this.sendAsyncMessage("parsed");
  }

  /**
   * @param {{name: string, data: Gecko}} message
   * @returns {Promise<Inner | void>}
   */
  async receiveMessage({ name, data }) {
    switch (name) {
      case "input":
        return this.#route(data) ?? this.#dispatch(data);
      case "resized":
        return this.#resized(data);
      default:
        return nextTask();
    }
  }

  /** @param {{width: number, height: number}} size */
  async #resized({ width, height }) {
    const view = this.contentWindow;
    while (view.innerWidth !== width || view.innerHeight !== height) {
      await new Promise((resolve) => view.requestAnimationFrame(resolve));
    }
  }

  /**
   * @param {Input} input
   * @returns {Inner | undefined} the child frame that the input is for, if any
   */
  #route({ type, x, y, buttons }) {
    if (type.startsWith("key")) {
      const frame = this.#deepest((root) => root.activeElement)?.browsingContext;
      return frame ? { frame, x, y } : undefined;
    }
    const held = buttons !== 0 || type === "mouseup";
    const target = (held && this.#pressed) || this.#deepest((root) => root.elementFromPoint(x, y));
    this.#pressed = buttons === 0 ? null : target;
    return target?.browsingContext ? { frame: target.browsingContext, ...pointWithin(target, x, y) } : undefined;
  }

  /**
   * @param {(root: Gecko) => Gecko} pick
   * @returns {Gecko} what pick finds, through shadow roots
   */
  #deepest(pick) {
    let element = pick(this.document);
    while (element?.openOrClosedShadowRoot) {
      const inner = pick(element.openOrClosedShadowRoot);
      if (inner?.getRootNode() !== element.openOrClosedShadowRoot) break;
      element = inner;
    }
    return element;
  }

  /** @param {Input} input */
  async #dispatch(input) {
    const view = this.contentWindow;
    const utils = view.windowUtils;
    // A page's microtasks run between its listeners only with no script below them.
    const level = utils.microTaskLevel;
    utils.microTaskLevel = 0;
    let handled;
    try {
      if (input.type === "wheel") {
        handled = synthesize.synthesizeWheelAtPoint(input.x, input.y, input, view).then(() => scrollArrived(view));
      } else if (input.type.startsWith("key")) {
        synthesize.sendSingleKey(input, view, input.type);
      } else {
        this.#mouse(input);
      }
    } catch (error) {
      // The page may close its frame in answer to the input.
      if (error.result !== Cr.NS_ERROR_FAILURE) throw error;
    } finally {
      utils.microTaskLevel = level;
    }
    await handled;
  }

  /** @param {Input} input */
  #mouse(input) {
    const send = () => synthesize.synthesizeMouseAtPoint(input.x, input.y, input, this.contentWindow);
    const drag = this.#drag;
    if (drag && input.type === "mousemove") {
      drag.over(this.#deepest((root) => root.elementFromPoint(input.x, input.y)), input);
    } else if (drag) {
      this.#drag = null;
      drag.finish(input);
    } else if (input.type === "mousemove" && input.buttons) {
      this.#drag = Drag.begunBy(this.contentWindow, send);
    } else {
      send();
    }
  }
}
