// Runs first in every document, in the isolated world. It tells the browser what
// WebKit has no signal for, and runs the jobs of frames.js.
{
  const MAX_TEXT = 16384;
  const world = /** @type {any} */ (window);
  const { rig, rigJob } = world.webkit.messageHandlers;
  const tell = (/** @type {object} */ message) => rig.postMessage(JSON.stringify(message));
  /** @type {Set<string>} */
  const running = new Set();

  /**
   * @param {string} token
   * @param {object} message
   * @returns {Promise<string>}
   */
  const tellOfJob = (token, message) => rigJob.postMessage(JSON.stringify({ token, ...message }));

  /** @param {MessageEvent<unknown>} event */
  const runJob = async (event) => {
    const token = event.data;
    if (typeof token !== "string" || !token.startsWith("rig-job:")) return;
    event.stopImmediatePropagation();
    running.add(token);
    try {
      const body = await tellOfJob(token, { claim: true });
      if (body) tellOfJob(token, { value: await new Function(`return (async () => {${body}\n})()`)() });
    } catch (error) {
      tellOfJob(token, { code: "script", error: String(error) });
    }
    running.delete(token);
  };
  const abandonJobs = () => running.forEach((token) => tellOfJob(token, { code: "gone" }));

  /** @param {Event} event */
  const log = (event) => {
    const { detail } = /** @type {CustomEvent<unknown>} */ (event);
    const [, level, text] = String(detail).slice(0, MAX_TEXT).match(/^(\w+) (.*)/s) ?? [];
    if (level) tell({ level, text });
  };

  world.rigListen = () => {
    addEventListener("rig-console", log);
    addEventListener("message", runJob, true);
    addEventListener("pagehide", abandonJobs, true);
  };
  world.rigListen();
  if (window === top) addEventListener("DOMContentLoaded", (event) => event.isTrusted && tell({ parsed: true }), true);
}
