// Guards a click. The pointer's arrival can hide or cover its target, and a
// press that would then land on something else is swallowed.

const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];
/** A guard that the shim never ends must not eat a person's later clicks. */
const PRESS_GUARD_MS = 5000;

/** @type {{element: Element, at: Point, until: number, stray?: Element | null} | null} */
let press = null;

/** @param {Event} event @returns {void} */
function screenPress(event) {
  if (!press || !event.isTrusted || !(event instanceof MouseEvent) || performance.now() > press.until) return;
  if (Math.hypot(event.clientX - press.at.x, event.clientY - press.at.y) > 2) return;
  // Only the first event decides: the press itself may well change the page.
  if (press.stray === undefined) press.stray = coverOf(press.element, press.at);
  if (!press.stray) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Element} element @param {Point} at @returns {void} */
function guardPress(element, at) {
  press = { element, at, until: performance.now() + PRESS_GUARD_MS };
  for (const type of PRESS_EVENTS) addEventListener(type, screenPress, { capture: true });
}

/** Ends the guard, and fails if it swallowed the click. @returns {void} */
function endPress() {
  const stray = press?.stray;
  press = null;
  for (const type of PRESS_EVENTS) removeEventListener(type, screenPress, { capture: true });
  if (stray) throw new Problem("strayed", describe(stray));
}
