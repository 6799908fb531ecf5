// Waits. Each is short, so that the shim stays in charge of time limits.

/** @param {number} limit milliseconds @param {(done: () => void) => void} start @returns {Promise<void>} */
function within(limit, start) {
  // A document that forbids scripts runs no callbacks, but its promises settle.
  if (matchMedia("(scripting: none)").matches) {
    const timer = new Animation(new KeyframeEffect(null, null, Math.min(limit, 50)));
    timer.play();
    return timer.finished.then(() => {});
  }
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limit);
    start(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** A hidden frame is never drawn, hence the limit. @returns {Promise<void>} */
function nextFrame() {
  return within(100, requestAnimationFrame);
}

/**
 * Ends once the document has changed. Styles, shadow roots and frames change
 * unobserved, so it also ends by itself.
 * @param {number} limit milliseconds @returns {Promise<boolean>}
 */
async function mutated(limit) {
  /** @type {MutationObserver | undefined} */
  let observer;
  let seen = false;
  await within(limit, (done) => {
    observer = new MutationObserver(() => {
      seen = true;
      done();
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  });
  observer?.disconnect();
  return seen;
}

/** Waits for a reason to look again, at most once a frame. @returns {Promise<void>} */
async function changed() {
  if (await mutated(100)) await nextFrame();
}

/** Waits briefly for loading, fonts and animations that end. @returns {Promise<{settled: boolean}>} */
async function settle() {
  if (document.readyState !== "complete") {
    await within(500, (done) => addEventListener("load", done, { once: true }));
    return { settled: false };
  }
  const ending = document.getAnimations().filter((animation) => {
    const end = Number(animation.effect?.getComputedTiming().endTime);
    return animation.playState === "running" && end - Number(animation.currentTime) < 1000;
  });
  if (ending.length > 0 || document.fonts.status === "loading") {
    await within(900, (done) => void Promise.allSettled([document.fonts.ready, ...ending.map((a) => a.finished)]).then(done));
  }
  return { settled: true };
}

let scrollBegan = false;
const noteScroll = () => (scrollBegan = true);

/** Browsers find what is under the wheel in what they last drew. @returns {Promise<void>} */
async function expectScroll() {
  await nextFrame().then(nextFrame);
  scrollBegan = false;
  addEventListener("scroll", noteScroll, { capture: true, passive: true, once: true });
}

/** Waits until nothing has scrolled for two frames. A busy browser gets longer to begin. @returns {Promise<void>} */
async function scrollEnded() {
  let quiet = 0;
  const moved = () => (quiet = 0);
  addEventListener("scroll", moved, { capture: true, passive: true });
  for (const end = performance.now() + 800; quiet++ < (scrollBegan ? 2 : 12) && performance.now() < end; ) await nextFrame();
  removeEventListener("scroll", moved, { capture: true });
}
