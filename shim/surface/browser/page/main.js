// What the shim calls.

/** @returns {object} */
function pageState() {
  const [loaded] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return { url: clip(location.href, 4096), title: clip(document.title, 300), status: loaded?.responseStatus ?? 0 };
}

/** @returns {object} */
function layout() {
  const root = document.scrollingElement ?? document.documentElement;
  return { x: Math.round(scrollX), y: Math.round(scrollY), width: root?.scrollWidth ?? 0, height: root?.scrollHeight ?? 0 };
}

/** Says whether the focus is nowhere, in a frame, or in a password field and after what. @returns {object} */
function caret() {
  const active = focused();
  if (active && isFrame(active)) return { frame: handleOf(active) };
  if (active === document.body && !document.body?.isContentEditable) return { nowhere: true };
  return active instanceof HTMLInputElement && isSecret(active) ? { secret: true, value: active.value.slice(0, MAX_SECRET) } : {};
}

/** @returns {Clipboard} */
function secureClipboard() {
  if (!isSecureContext) throw new Problem("insecure");
  return navigator.clipboard;
}

/** @type {Record<string, (args: never) => unknown>} */
const methods = {
  state: pageState,
  layout,
  find: findElement,
  /** @param {{handle: string} & Intent} args */
  ready: (args) => ready(liveElement(args.handle), args),
  through: throughFrame,
  under,
  endPress,
  changed,
  settle,
  drawn: () => nextFrame().then(nextFrame),
  expectScroll,
  scrolled: () => scrollEnded().then(layout),
  caret,
  /** @param {{text: string}} args */
  insert: ({ text }) => {
    if (!document.execCommand("insertText", false, text)) throw new Problem("unfocused");
  },
  survey,
  tree: deriveTree,
  text: extractText,
  dom: extractHTML,
  /** @param {{limit: number}} args */
  readClipboard: async ({ limit }) => (await secureClipboard().readText()).slice(0, limit + 1),
  /** @param {{text: string}} args */
  writeClipboard: ({ text }) => secureClipboard().writeText(text),
  exportClipboard,
  importImage,
  holdsImage,
};

// Where there is no isolated world, a page's later changes must not reach this.
const stringify = JSON.stringify;

/** @param {string} method @param {never} args @returns {Promise<string>} */
async function callMethod(method, args) {
  try {
    return stringify({ value: await methods[method](args) });
  } catch (error) {
    if (error instanceof Problem) return stringify({ problem: error.code, detail: error.message });
    throw error;
  }
}

Object.defineProperty(globalThis, "__rig", { value: Object.freeze({ call: callMethod, element: elementOf, handle: handleOf }) });
