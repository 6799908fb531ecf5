// The commands of "rigs:browser". Each public method is one.
import { NavigableManager } from "chrome://remote/content/shared/NavigableManager.sys.mjs";
import { TabManager } from "chrome://remote/content/shared/TabManager.sys.mjs";
import { error } from "chrome://remote/content/shared/webdriver/Errors.sys.mjs";
import { RootBiDiModule } from "chrome://remote/content/webdriver-bidi/modules/RootBiDiModule.sys.mjs";
import { ask, Devices } from "./input.mjs";
import { Loads } from "./loads.mjs";
import { dropWorkers, listCookies, runInOrigin } from "./profile.mjs";
import { watch } from "./watch.mjs";

const SEED_BYTES = 64;
const { LOAD_FLAGS_NONE, LOAD_FLAGS_BYPASS_CACHE, LOAD_FLAGS_BYPASS_PROXY } = Ci.nsIWebNavigation;

/** @typedef {Promise<ReturnType<Loads["takeOutcome"]>>} Outcome */

export class BrowserModule extends RootBiDiModule {
  destroy() {}

  /** Runs once, before the first connection. */
  async start() {
    await watch((event, data) => this.messageHandler.emitProtocolEvent(`rigs:browser.${event}`, data));
  }

  /** @returns {{tabs: {ID: string, URL: string, Title: string}[]}} */
  tabs() {
    const tabs = TabManager.getBrowsers().map((/** @type {Gecko} */ browser) => ({
      ID: NavigableManager.getIdForBrowser(browser),
      URL: browser.currentURI.spec,
      Title: browser.contentTitle,
    }));
    return { tabs };
  }

  async reseed() {
    await Promise.all(ChromeUtils.getAllDOMProcesses().map(async (/** @type {Gecko} */ process) => {
      const seed = await IOUtils.read("/dev/urandom", { maxBytes: SEED_BYTES });
      if (seed.length !== SEED_BYTES) throw new Error("the kernel gave no seed");
      await process.getActor("RigsEntropy").sendQuery("reseed", seed);
    }));
  }

  /** @param {{base64: string}} options the certificate of an authority for servers */
  trust({ base64 }) {
    Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB).addCertFromBase64(base64, "C,,");
  }

  /** @returns {{cookies: object[]}} */
  cookies() {
    return { cookies: listCookies() };
  }

  /** @param {{origin: string, script: string}} options */
  async runInOrigin({ origin, script }) {
    return { answer: await runInOrigin(origin, script) };
  }

  async dropWorkers() {
    await dropWorkers();
  }

  /** @param {{allow: boolean}} options */
  allowClipboard({ allow }) {
    Services.prefs.setBoolPref("dom.events.testing.asyncClipboard", allow);
  }

  /** @param {{context: string, width: number, height: number}} options */
  async show({ context, width, height }) {
    const browser = this.#browser(context);
    const window = browser.documentGlobal;
    window.gBrowser.selectedTab = window.gBrowser.getTabForBrowser(browser);
    window.focus();
    browser.focus();
    Object.assign(browser.style, { width: `${width}px`, height: `${height}px` });
    browser.getBoundingClientRect();
    browser.ownerDocument.synchronouslyUpdateRemoteBrowserDimensions(true);
    await ask(browser.browsingContext, "resized", { width, height });
  }

  /**
   * @param {{context: string, url: string}} options
   * @returns {Outcome}
   */
  navigate({ context, url }) {
    const uri = Services.io.newURI(url);
    return this.#load(context, url, (browser) => browser.webNavigation.loadURI(uri, {
      triggeringPrincipal: Services.scriptSecurityManager.getSystemPrincipal(),
      hasValidUserGestureActivation: true,
    }));
  }

  /**
   * @param {{context: string, hard: boolean}} options
   * @returns {Outcome}
   */
  reload({ context, hard }) {
    const flags = hard ? LOAD_FLAGS_BYPASS_CACHE | LOAD_FLAGS_BYPASS_PROXY : LOAD_FLAGS_NONE;
    return this.#load(context, "", (browser) => browser.webNavigation.reload(flags));
  }

  /**
   * @param {{context: string, delta: number}} options
   * @returns {Outcome}
   */
  traverse({ context, delta }) {
    const history = this.#browser(context).browsingContext.sessionHistory;
    const index = history.index + delta;
    if (index < 0 || index >= history.count) throw new error.NoSuchHistoryEntryError();
    // Entries of one document differ only in its frames or its state, and load nothing at the top.
    const stays = history.getEntryAtIndex(index).sharesDocumentWith(history.getEntryAtIndex(history.index));
    if (!stays) return this.#load(context, "", (browser) => browser.webNavigation.gotoIndex(index));
    this.#browser(context).webNavigation.gotoIndex(index);
    return this.settle({ context, frame: context });
  }

  /** @param {{context: string}} options */
  async stop({ context }) {
    const browser = this.#browser(context);
    browser.webNavigation.stop(Ci.nsIWebNavigation.STOP_ALL);
    Loads.of(browser).stop();
    // Firefox runs other tasks during a synchronous request, so a page that is stuck
    // in a listener would otherwise seem to have stopped.
    await Promise.allSettled([Devices.of(browser).handled]);
  }

  /**
   * @param {{context: string, frame: string}} options
   * @returns {Outcome}
   */
  async settle({ context, frame }) {
    const browser = this.#browser(context);
    const loads = Loads.of(browser);
    if (frame !== context) await ask(NavigableManager.getBrowsingContextById(frame), "flush");
    // A document's answer comes after the start of any navigation that it has begun.
    do {
      if (loads.busy) await loads.idle;
      await ask(browser.browsingContext, "flush");
    } while (loads.busy);
    return loads.takeOutcome();
  }

  /** @param {{context: string, inputs: import("./input.mjs").Input[]}} options */
  async input({ context, inputs }) {
    const browser = this.#browser(context);
    Loads.of(browser).forgetPast();
    // Tab, past the last field, leaves the page.
    browser.focus();
    for (const input of inputs) await Devices.of(browser).perform(input);
  }

  /**
   * @param {{context: string, clip?: number[], scale: number, quality: number}} options
   * @returns {Promise<{data: string}>} a JPEG file in base64
   */
  async capture({ context, clip, scale, quality }) {
    const browser = this.#browser(context);
    const source = browser.browsingContext.currentWindowGlobal;
    const picture = await source.drawSnapshot(clip ? new DOMRect(...clip) : null, scale, "white").catch((/** @type {Error} */ cause) => {
      throw source.isCurrentGlobal ? cause : new error.NoSuchFrameError();
    });
    const canvas = browser.ownerDocument.createElement("canvas");
    Object.assign(canvas, { width: picture.width, height: picture.height });
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
    const url = canvas.toDataURL("image/jpeg", quality);
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
    return { data: url.slice(url.indexOf(",") + 1) };
  }

  /**
   * @param {string} context
   * @returns {Gecko} the tab's <browser>
   */
  #browser(context) {
    return this._getNavigable(context).embedderElement;
  }

  /**
   * @param {string} context
   * @param {string} url
   * @param {(browser: Gecko) => void} begin
   * @returns {Outcome}
   */
  #load(context, url, begin) {
    const browser = this.#browser(context);
    Loads.of(browser).request(url);
    begin(browser);
    return this.settle({ context, frame: context });
  }
}
