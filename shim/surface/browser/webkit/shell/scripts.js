import Gio from "gi://Gio";
import WebKit from "gi://WebKit2?version=4.1";

import { Refusal } from "./link.js";

/** @typedef {import("./tab.js").Tab} Tab */

/** The script world that pages cannot see into. */
export const WORLD = "rig";

/** Waits for the page's next task. A document that forbids scripts fires no timers, but it ends animations. */
export const NEXT_TASK = `await (matchMedia("(scripting: none)").matches
  ? document.documentElement?.animate(null, 1).finished
  : new Promise((next) => setTimeout(next)))`;

Gio._promisify(WebKit.WebView.prototype, "call_async_javascript_function");
Gio._promisify(WebKit.WebView.prototype, "evaluate_javascript");

/**
 * @param {string} name a file beside this one
 * @returns {string}
 */
export function readScript(name) {
  const [, bytes] = Gio.File.new_for_uri(import.meta.url).get_parent().get_child(name).load_contents(null);
  return new TextDecoder().decode(bytes);
}

/**
 * @param {Tab} tab
 * @param {Promise<GObject>} call
 * @returns {Promise<GObject>} a copy of the script's value
 */
function finish(tab, call) {
  const { SCRIPT_FAILED, INVALID_RESULT } = WebKit.JavascriptError;
  const result = call.catch((error) => {
    if (error.matches(WebKit.JavascriptError, INVALID_RESULT)) {
      throw new Refusal("script", "the script ran, but WebKit cannot return this value from inside a statement; end the script with an expression");
    }
    if (!error.matches(WebKit.JavascriptError, SCRIPT_FAILED)) throw new Refusal("gone");
    throw new Refusal("script", error.message.replace(/^\S*:\d+: /, ""));
  });
  return tab.whileDocumentLasts(result);
}

/**
 * Runs the body of an async function in the top frame.
 * @param {Tab} tab
 * @param {string} body
 * @param {string | null} world null is the page's own
 * @returns {Promise<string | null>} null unless it gave a string
 */
export async function run(tab, body, world = WORLD) {
  const value = await finish(tab, tab.view.call_async_javascript_function(body, -1, null, world, null, null));
  return value.is_string() ? value.to_string() : null;
}

/**
 * Waits until the page has heard all that was sent to it, or has gone.
 * @param {Tab} tab
 * @returns {Promise<unknown>}
 */
export function roundTrip(tab) {
  return run(tab, "").catch(() => {});
}

/**
 * @param {Tab} tab
 * @param {string} body
 */
export async function runWithClipboard(tab, body) {
  tab.view.get_settings().javascript_can_access_clipboard = true;
  try {
    return await run(tab, body);
  } finally {
    tab.view.get_settings().javascript_can_access_clipboard = false;
  }
}

/**
 * Runs source as a script of the page's, and gives its awaited value as the
 * function whose text is format words it.
 * @param {Tab} tab
 * @param {string} source
 * @param {string} format
 */
export async function evaluate(tab, source, format) {
  // WebKit only copies a script's value out, and the page's policy may forbid
  // eval. So the last expression is made to leave its value in the page.
  const start = lastExpression(source);
  const slot = `globalThis["rig ${Math.random()}"]`;
  const script = start < 0 ? source : `${source.slice(0, start)};void (${slot} = (() => { return ${source.slice(start)}\n})())`;
  // The block lets a later script declare the same constants.
  const copy = await finish(tab, tab.view.evaluate_javascript(`{${script}\n}`, -1, null, null, null));
  const value = copy.is_undefined() ? slot : `JSON.parse(${JSON.stringify(copy.to_json(0))})`;
  return run(tab, `const value = ${value}; delete ${slot}; return (${format})(await value)`, null);
}

/**
 * @param {string} source
 * @returns {{type: string, loc: {start: {line: number, column: number}}}[] | null} null if it does not parse
 */
function statements(source) {
  try {
    return Reflect.parse(source).body;
  } catch {
    return null;
  }
}

/**
 * @param {string} source
 * @returns {number} where the expression that ends it starts, or -1
 */
function lastExpression(source) {
  const last = statements(source)?.findLast(({ type }) => type !== "EmptyStatement");
  if (last?.type !== "ExpressionStatement") return -1;
  const { line, column } = last.loc.start;
  const above = source.split(/(?<=\n|\r(?!\n)|\u2028|\u2029)/, line - 1);
  let start = above.join("").length + column - 1;
  // The parser leaves out opening parentheses.
  while (start > 0 && !statements(source.slice(0, start))) start = source.lastIndexOf("(", start - 1);
  return start;
}
