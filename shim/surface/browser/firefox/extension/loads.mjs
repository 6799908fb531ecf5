// Follows each tab's top-level navigations.
import { clearTimeout, setTimeout } from "resource://gre/modules/Timer.sys.mjs";

const { STATE_START, STATE_STOP, LOCATION_CHANGE_ERROR_PAGE, LOCATION_CHANGE_SAME_DOCUMENT } = Ci.nsIWebProgressListener;
const LOAD_FLAG_ERROR_PAGE = 0x10000;
// A response that shows no document may yet become a download, which Firefox
// lists only after the load has ended.
const DOWNLOAD_PATIENCE_MS = 5000;

/** @typedef {{URL: string, Reason: string}} Failure */

/** @type {WeakMap<object, Loads>} */
const byBrowser = new WeakMap();

export class Loads {
  /**
   * A requested load has not reached its process yet. A handed-over one is
   * becoming a download.
   * @type {"idle" | "requested" | "fetching" | "parsing" | "handedOver"}
   */
  #phase = "idle";
  /** @type {Failure | null} */
  #failure = null;
  #navigated = false;
  /** Whether the tab has shown another address. A download or a 204 leaves it where it was. */
  #moved = false;
  #url = "";
  /** The HTTP status of the document being fetched, or 0. */
  #status = 0;
  #downloading = false;
  #timer = 0;
  #idle = Promise.withResolvers();

  QueryInterface = ChromeUtils.generateQI(["nsIWebProgressListener", "nsISupportsWeakReference"]);

  /**
   * @param {Gecko} browser
   * @returns {Loads}
   */
  static of(browser) {
    let loads = byBrowser.get(browser);
    if (!loads) {
      byBrowser.set(browser, (loads = new Loads()));
      const { webProgress } = browser.browsingContext;
      webProgress.addProgressListener(loads, Ci.nsIWebProgress.NOTIFY_STATE_WINDOW | Ci.nsIWebProgress.NOTIFY_LOCATION);
    }
    return loads;
  }

  /** @returns {boolean} whether a navigation has begun since the last outcome, and goes on */
  get busy() {
    return this.#navigated && this.#phase !== "idle";
  }

  /** @returns {Promise<unknown>} */
  get idle() {
    return this.#idle.promise;
  }

  /** @returns {{navigated: boolean, failure: Failure | null}} what has happened since the last call */
  takeOutcome() {
    const outcome = { navigated: this.#navigated && this.#moved, failure: this.#navigated ? this.#failure : null };
    this.#navigated = this.#moved = false;
    return outcome;
  }

  /** Leaves a navigation that has already ended out of the next outcome. */
  forgetPast() {
    this.#navigated = this.busy;
    this.#moved &&= this.busy;
  }

  /** @param {string} url */
  request(url) {
    this.#begin("requested", url);
  }

  stop() {
    this.end(this.#phase === "requested" || this.#phase === "fetching" ? "NS_BINDING_ABORTED" : "");
  }

  /** @param {string} [reason] why no document came */
  end(reason) {
    if (reason) this.#failure ??= { URL: this.#url, Reason: reason };
    this.#phase = "idle";
    clearTimeout(this.#timer);
    this.#idle.resolve(undefined);
    this.#idle = Promise.withResolvers();
  }

  parsed() {
    if (this.#phase === "parsing") this.end();
  }

  /** @param {number} status */
  answered(status) {
    this.#status = status;
  }

  /** @param {string} url */
  redirected(url) {
    this.#url = url;
    this.#status = 0;
  }

  downloading() {
    this.#downloading = true;
    if (this.#phase === "handedOver") this.end();
  }

  /**
   * @param {"requested" | "fetching"} phase
   * @param {string} url
   */
  #begin(phase, url) {
    clearTimeout(this.#timer);
    this.#phase = phase;
    this.#navigated = true;
    this.#failure = null;
    this.#downloading = false;
    this.redirected(url);
  }

  /**
   * @param {Gecko} progress
   * @param {Gecko} request
   * @param {number} flags
   * @param {number} result
   */
  onStateChange(progress, request, flags, result) {
    if (!progress.isTopLevel) return;
    const errorPage = progress.loadType & LOAD_FLAG_ERROR_PAGE;
    if (flags & STATE_START) {
      this.#begin("fetching", request instanceof Ci.nsIChannel ? request.originalURI.spec : "");
    } else if (!(flags & STATE_STOP)) {
      return;
    } else if (this.#phase === "parsing" && !errorPage) {
      this.end();
    } else if (this.#phase === "fetching" && errorPage) {
      this.#failure = { URL: this.#url, Reason: ChromeUtils.getXPCOMErrorName(result) };
    } else if (this.#phase === "fetching") {
      this.#endWithoutDocument(ChromeUtils.getXPCOMErrorName(result));
    }
  }

  /** @param {string} reason */
  #endWithoutDocument(reason) {
    if (this.#downloading || this.#status === 204 || this.#status === 205) {
      this.end();
    } else if (this.#status >= 200 && this.#status < 300) {
      this.#phase = "handedOver";
      this.#timer = setTimeout(() => this.end(reason), DOWNLOAD_PATIENCE_MS);
    } else {
      this.end(reason === "NS_OK" ? "" : reason);
    }
  }

  /**
   * @param {Gecko} progress
   * @param {Gecko} _request
   * @param {{spec: string}} location
   * @param {number} flags
   */
  onLocationChange(progress, _request, location, flags) {
    if (!progress.isTopLevel) return;
    this.#moved = true;
    if (flags & LOCATION_CHANGE_ERROR_PAGE) {
      const page = progress.browsingContext.currentWindowGlobal.documentURI;
      const reason = this.#failure?.Reason ?? new URLSearchParams(page.query).get("e") ?? "the page was refused";
      this.#failure = { URL: location.spec, Reason: reason };
      this.end();
    } else if (flags & LOCATION_CHANGE_SAME_DOCUMENT) {
      if (this.#phase === "requested") this.end();
    } else if (this.#phase === "fetching") {
      this.#phase = "parsing";
    }
  }
}

export class RigsParent extends JSWindowActorParent {
  /** A frame's only message is that its document has been parsed. */
  receiveMessage() {
    const { parent, embedderElement } = this.browsingContext;
    if (!parent && embedderElement && this.manager.isCurrentGlobal) Loads.of(embedderElement).parsed();
  }
}
