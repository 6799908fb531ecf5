// Runs scripts in the isolated world of child frames. WebKit's API reaches only
// the top frame, and WebDriver moves the focus into each frame that it enters.
//
// The parent posts the child a token, which is all that a page could see or
// forge. watch.js, in the child, trades it for the script and reports the result.
import GLib from "gi://GLib";
import JavaScriptCore from "gi://JavaScriptCore?version=4.1";

import { Refusal } from "./link.js";
import { readScript, run, WORLD } from "./scripts.js";

/** @typedef {{body: string | null, result: PromiseWithResolvers<string | null>}} Job */

/** @type {Map<string, Job>} */
const jobs = new Map();
const watch = JSON.stringify(readScript("watch.js"));

/** @param {GObject} content a tab's user content manager */
export function serveJobs(content) {
  content.register_script_message_handler_with_reply("rigJob", WORLD);
  content.connect("script-message-with-reply-received::rigJob", (/** @type {GObject[]} */ ...[, message, reply]) => {
    const { token, claim, value, code, error } = JSON.parse(message.to_string());
    const job = jobs.get(token);
    reply.return_value(JavaScriptCore.Value.new_string(message.get_context(), (claim && job?.body) || ""));
    if (!job) return true;
    if (claim) job.body = null;
    else if (code) job.result.reject(new Refusal(code, error));
    else job.result.resolve(typeof value === "string" ? value : null);
    return true;
  });
}

/**
 * Gives the code that posts token, and ends once any claim has been made.
 * @param {string} owner
 * @param {string} token
 * @returns {string}
 */
function post(owner, token) {
  // A frame that its parent made or rewrote may have lost, or never run, watch.js.
  return `const child = globalThis.__rig && ${owner}?.contentWindow;
    if (!child) return;
    try { child.rigListen ? child.rigListen() : child.eval(${watch}) } catch {}
    child.postMessage("${token}", "*");
    const { port1, port2 } = new MessageChannel();
    await new Promise((next) => { port1.onmessage = next; port2.postMessage(0) });
    port1.close();
    return "posted"`;
}

/**
 * Runs the body of an async function in a frame.
 * @param {import("./tab.js").Tab} tab
 * @param {string[]} owners expressions for the frame elements that lead to it
 * @param {string} body
 * @returns {Promise<string | null>}
 */
export async function runInFrame(tab, owners, body) {
  if (owners.length === 0) return run(tab, body);
  const token = `rig-job:${GLib.uuid_string_random()}`;
  /** @type {Job} */
  const job = { body, result: Promise.withResolvers() };
  jobs.set(token, job);
  runInFrame(tab, owners.slice(0, -1), post(owners[owners.length - 1], token)).then((posted) => {
    if (job.body !== null) job.result.reject(new Refusal(posted ? "scriptless" : "gone"));
  }, job.result.reject);
  return tab.whileDocumentLasts(job.result.promise).finally(() => jobs.delete(token));
}
