// The text and HTML of a document.

/** @typedef {{text: string, cut: boolean, frames: string[], secrets: string[]}} Excerpt */

const VOID_TAGS = new Set(["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"]);
/** Elements whose content is code or drawing. */
const EMPTIED_TAGS = new Set(["iframe", "noscript", "script", "style", "svg"]);
const MAX_ATTRIBUTE = 500;

/** Collects an extract up to a limit. */
class Output {
  /** @param {number} limit */
  constructor(limit) {
    /** @type {Excerpt} */
    this.extract = { text: "", cut: false, frames: [], secrets: [] };
    this.limit = limit;
    this.visited = 0;
  }

  /** @param {string} text */
  add(text) {
    this.extract.text += text.slice(0, Math.max(0, this.limit + 1 - this.extract.text.length));
  }

  /** Takes note of an element, and says whether there is room for it. @param {Element} element @param {number} depth @returns {boolean} */
  enter(element, depth) {
    if (this.extract.text.length > this.limit || ++this.visited > MAX_NODES || depth > MAX_DEPTH) {
      this.extract.cut = true;
      return false;
    }
    if (isFrame(element) && this.extract.frames.length < MAX_FRAMES && isVisible(element)) this.extract.frames.push(handleOf(element));
    return true;
  }

  /** @returns {Excerpt} */
  finish() {
    return { ...this.extract, secrets: passwords() };
  }
}

/** @param {Element} element @param {Output} out @param {number} depth @returns {void} */
function writeText(element, out, depth) {
  if (!isRendered(element) || !out.enter(element, depth)) return;
  const style = getComputedStyle(element);
  const inline = style.display.startsWith("inline") || style.display === "contents";
  const gap = element.localName === "br" ? "\n" : inline ? "" : style.display === "table-cell" ? "\t" : "\n";
  // A NUL marks a line break that merges with its neighbours.
  if (gap === "\n") out.add("\0");
  for (const child of shownChildren(element)) {
    if (child instanceof Element) writeText(child, out, depth + 1);
    else if (child instanceof Text && style.visibility === "visible") {
      out.add(style.whiteSpace.startsWith("pre") ? child.data : child.data.replace(/\s+/g, " "));
    }
  }
  out.add(gap === "\n" ? "\0" : gap);
}

/** @param {{handle: string, limit: number}} args @returns {Excerpt} */
function extractText({ handle, limit }) {
  // The gaps between blocks take room until they are merged.
  const out = new Output(4 * limit);
  writeText(handle ? liveElement(handle) : document.documentElement, out, 0);
  const extract = out.finish();
  const text = extract.text.split("\0").map((line) => line.trim()).filter(Boolean).join("\n");
  return { ...extract, text: text.slice(0, limit + 1), cut: extract.cut || text.length > limit };
}

/** @param {string} text @returns {string} */
function escapeHTML(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** @param {ParentNode} parent @param {Output} out @param {number} depth @returns {void} */
function writeChildren(parent, out, depth) {
  for (const child of plain(parent).childNodes) {
    if (child instanceof Element) writeHTML(child, out, depth + 1);
    else if (child instanceof Text) out.add(child.data.trim() ? escapeHTML(child.data) : child.data.includes("\n") ? "\n" : " ");
  }
}

/** @param {Element} element @param {Output} out @param {number} depth @returns {void} */
function writeHTML(element, out, depth) {
  if (!out.enter(element, depth)) return;
  const tag = element.localName, secret = isSecret(element);
  out.add(`<${tag}`);
  for (const { name, value } of plain(element).attributes) {
    if (name === "srcdoc" || (secret && name === "value")) continue;
    out.add(` ${name}="${escapeHTML(clip(value, MAX_ATTRIBUTE)).replaceAll('"', "&quot;")}"`);
  }
  out.add(">");
  if (VOID_TAGS.has(tag)) return;
  if (element.shadowRoot) {
    out.add('<template shadowrootmode="open">');
    writeChildren(element.shadowRoot, out, depth);
    out.add("</template>");
  }
  if (depth === 0 ? !isFrame(element) : !EMPTIED_TAGS.has(tag)) writeChildren(element, out, depth);
  out.add(`</${tag}>`);
}

/** @param {{handle: string, limit: number}} args @returns {Excerpt} */
function extractHTML({ handle, limit }) {
  const out = new Output(limit);
  writeHTML(handle ? liveElement(handle) : document.documentElement, out, 0);
  return out.finish();
}
