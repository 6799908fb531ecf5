// Runs first in every document, in the isolated world, and tells the browser
// what WebKit has no signal for.
{
  const MAX_TEXT = 16384;
  const handler = /** @type {any} */ (window).webkit.messageHandlers.rig;
  const tell = (/** @type {object} */ message) => handler.postMessage(JSON.stringify(message));

  if (window === top) {
    addEventListener("DOMContentLoaded", (event) => event.isTrusted && tell({ parsed: true }), true);
  }
  addEventListener("rig-console", (event) => {
    const { detail } = /** @type {CustomEvent<unknown>} */ (event);
    if (typeof detail !== "string") return;
    const space = detail.indexOf(" ");
    tell({ level: detail.slice(0, Math.min(Math.max(space, 0), 16)), text: detail.slice(space + 1, MAX_TEXT) });
  });
}
