// Handles, visibility and selectors. The files of this folder, but for format.js,
// are joined into one function and share its scope.

/** Sets this document's handles apart from those of every other. */
const documentToken = crypto.getRandomValues(new Uint32Array(2)).join("-");
/** @type {WeakMap<Element, string>} */
const handles = new WeakMap();
/** @type {Map<string, WeakRef<Element>>} */
const handled = new Map();
/** @type {FinalizationRegistry<string>} */
const collected = new FinalizationRegistry((handle) => handled.delete(handle));
let handleCount = 0;

const MAX_FRAMES = 32;
const MAX_DEPTH = 400;
const MAX_NODES = 500000;

/** Why an element cannot be acted on. `code` is one that locate.go knows. */
class Problem extends Error {
  /** @param {string} code @param {string} [detail] */
  constructor(code, detail = "") {
    super(detail);
    this.code = code;
  }
}

/**
 * A form's fields hide its own properties, as <input name="children"> does. This
 * reads past them.
 * @template {object} T @param {T} node @returns {T}
 */
function plain(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  return new Proxy(node, {
    get(form, name) {
      const value = Reflect.get(HTMLFormElement.prototype, name, form);
      return typeof value === "function" ? value.bind(form) : value;
    },
  });
}

/** @param {Node} node @returns {string} */
function handleOf(node) {
  const element = node instanceof Element ? node : parentOf(node) ?? document.documentElement;
  let handle = handles.get(element);
  if (!handle) {
    handle = `${documentToken}:${++handleCount}`;
    handles.set(element, handle);
    handled.set(handle, new WeakRef(element));
    collected.register(element, handle);
  }
  return handle;
}

/** @param {string} handle @returns {Element | null} */
function elementOf(handle) {
  const element = handled.get(handle)?.deref();
  return element?.isConnected ? element : null;
}

/** @param {string} handle @returns {Element} */
function liveElement(handle) {
  const element = elementOf(handle);
  if (!element) throw new Problem("stale");
  return element;
}

/** The parent as rendered, through slots and shadow roots. @param {Node} node @returns {Element | null} */
function parentOf(node) {
  const parent = (node instanceof Element || node instanceof Text ? node.assignedSlot : null) ?? plain(node).parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

/** The children as rendered. @param {Element} element @returns {Iterable<Node>} */
function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : plain(element.shadowRoot ?? element).childNodes;
}

/** @param {Element | null} start @param {(element: Element) => boolean} test @returns {Element | null} */
function ancestor(start, test) {
  for (let depth = 0, at = start; at && depth < MAX_NODES; depth++, at = parentOf(at)) {
    if (test(at)) return at;
  }
  return null;
}

/** @param {Element} element @returns {boolean} */
function isVisible(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) {
    return getComputedStyle(element).display === "contents" && [...plain(element).children].some(isVisible);
  }
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0;
}

/** @param {Element} element @returns {boolean} */
function isFrame(element) {
  return element.localName === "iframe" || element.localName === "frame";
}

/** Fields stay secret after a "show password" button changes their type. @type {Set<HTMLInputElement>} */
const secretFields = new Set();
const MAX_SECRETS = 16;
const MAX_SECRET = 256;

new MutationObserver((changes) => {
  for (const { target, oldValue } of changes) {
    if (target instanceof HTMLInputElement && oldValue?.toLowerCase() === "password") secretFields.add(target);
  }
}).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
// The observer does not see into shadow roots.
addEventListener("input", (event) => isSecret(/** @type {Element} */ (event.composedPath()[0])), true);

/** @param {Element | null} element @returns {boolean} */
function isSecret(element) {
  if (!(element instanceof HTMLInputElement)) return false;
  if (element.type === "password" || /password/i.test(element.getAttribute("autocomplete") ?? "")) secretFields.add(element);
  return secretFields.has(element);
}

/** What the password fields hold, since a page may have copied it elsewhere. @returns {string[]} */
function passwords() {
  document.querySelectorAll("input").forEach(isSecret);
  return [...secretFields].map((input) => input.value.slice(0, MAX_SECRET)).filter(Boolean).slice(-MAX_SECRETS);
}

/** @param {string} text @param {number} limit @returns {string} */
function clip(text, limit) {
  return text.length > limit ? text.slice(0, limit) + "…" : text;
}

/** @param {string | null | undefined} text @returns {string} */
function squeeze(text) {
  return (text ?? "").replace(/\s+/g, " ").trim();
}

/** Names an element in an error. @param {Element} element @returns {string} */
function describe(element) {
  const attributes = ["id", "class", "name", "type"]
    .filter((name) => element.hasAttribute(name))
    .map((name) => ` ${name}="${clip(element.getAttribute(name) ?? "", 40)}"`);
  return `<${clip(element.localName, 40)}${attributes.join("")}>${clip(squeeze(element.textContent?.slice(0, 400)), 60)}`;
}

/** @returns {ShadowRoot[]} */
function shadowRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) roots.push(element.shadowRoot);
    }
  }
  return /** @type {ShadowRoot[]} */ (roots.slice(1));
}

/** The innermost elements with that text, whole matches first. @param {ParentNode[]} roots @param {string} words @returns {Element[]} */
function matchText(roots, words) {
  const wanted = squeeze(words.replace(/^(["'])(.*)\1$/s, "$2")).toLowerCase();
  /** @param {Element} element */
  const textOf = (element) =>
    squeeze(plain(element).matches("input[type=submit],input[type=button]") ? element.getAttribute("value") : element.textContent).toLowerCase();
  /** @type {Element[]} */
  const found = [];
  /** @param {ParentNode} parent @param {number} depth @returns {boolean} whether a child holds the text */
  const search = (parent, depth) => {
    const before = found.length;
    for (const child of depth < MAX_DEPTH ? plain(parent).children : []) {
      if (plain(child).matches("head,script,style,noscript")) continue;
      const holds = textOf(child).includes(wanted);
      const inside = (holds || child.querySelector("input") !== null) && search(child, depth + 1);
      if (holds && !inside) found.push(child);
    }
    return found.length > before;
  };
  for (const root of roots) search(root, 0);
  const whole = found.filter((element) => textOf(element) === wanted && isVisible(element));
  return whole.length > 0 ? whole : found;
}

/** @param {ParentNode[]} roots @param {string} selector @returns {Element[]} */
function matchIn(roots, selector) {
  if (selector.startsWith("text=")) return matchText(roots, selector.slice("text=".length));
  try {
    return roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  } catch {
    throw new Problem("syntax");
  }
}

/**
 * The visible matches, or else the hidden ones. Shadow roots are searched, and
 * frames listed, only if the document itself shows no match.
 * @param {string} selector @returns {{matches: Element[], visible: boolean, frames: Element[]}}
 */
function match(selector) {
  let matches = matchIn([document], selector);
  let shown = matches.filter(isVisible);
  if (shown.length > 0) return { matches: shown, visible: true, frames: [] };
  const roots = shadowRoots();
  matches = matches.concat(matchIn(roots, selector));
  shown = matches.filter(isVisible);
  if (shown.length > 0) return { matches: shown, visible: true, frames: [] };
  return { matches, visible: false, frames: matchIn([document, ...roots], "iframe,frame").filter(isVisible).slice(0, MAX_FRAMES) };
}
