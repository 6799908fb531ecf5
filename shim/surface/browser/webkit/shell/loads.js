import WebKit from "gi://WebKit2?version=4.1";

import { downloadReported } from "./downloads.js";
import { Refusal } from "./link.js";
import { NEXT_TASK, run } from "./scripts.js";

/**
 * How a navigation ended.
 * @typedef {{navigated: boolean, failure?: {URL: string, Reason: string}}} Outcome
 */

const WEB_URL = /^(https?|about|blob|data):/i;
/** A page that keeps pointing its frames elsewhere must not hold up an action. */
const MAX_ROUNDS = 5;

/** Follows the navigations of a tab's top frame. */
export class Loads {
  #tab;
  #view;
  /**
   * A navigation is asked for, starts, commits and is over once parsed.
   * @type {"asked" | "started" | "committed" | "over"}
   */
  #phase = "over";
  /**
   * The latest navigation, until someone has waited for it.
   * @type {Outcome}
   */
  #outcome = { navigated: false };
  /** Whether a new document has come. A download or a 204 brings none. */
  #committed = false;
  /** @type {Promise<void> | null} */
  #download = null;
  /** Whether any frame has proposed a navigation lately. */
  #proposed = false;
  /** @type {PromiseWithResolvers<void>} */
  #over = Promise.withResolvers();

  /**
   * @param {import("./tab.js").Tab} tab
   * @param {string} homeURL
   */
  constructor(tab, homeURL) {
    this.#tab = tab;
    this.#view = tab.view;
    tab.on("decide-policy", (decision, type) => this.#decide(decision, type, homeURL));
    // A form waits for one more answer from here before it starts.
    tab.on("submit-form", (request) => {
      this.#proposed = true;
      request.submit();
    });
    tab.on("load-changed", (event) => {
      if (event === WebKit.LoadEvent.STARTED) {
        this.#phase = "started";
        this.#outcome = { navigated: true };
      } else if (event === WebKit.LoadEvent.COMMITTED) {
        this.#phase = "committed";
        this.#committed = true;
        tab.documentEnded();
        this.#publishStatus();
      } else if (event === WebKit.LoadEvent.FINISHED && this.#phase !== "asked") {
        this.#finish();
      }
    });
    tab.on("load-failed", (event, url, error) => {
      // That is how a download or a 204 ends.
      const handled = error.matches(WebKit.PolicyError, WebKit.PolicyError.FRAME_LOAD_INTERRUPTED_BY_POLICY_CHANGE);
      if (this.#phase === "started" && !handled) this.#outcome.failure = { URL: url, Reason: error.message };
      return true;
    });
    // A navigation may be dropped before it starts, or stay in the document.
    tab.on("notify::is-loading", () => {
      if (this.#phase === "asked" && !this.#view.is_loading) this.#finish();
    });
  }

  /**
   * @param {GObject} decision
   * @param {number} type
   * @param {string} homeURL
   */
  #decide(decision, type, homeURL) {
    if (type !== WebKit.PolicyDecisionType.RESPONSE) {
      this.#proposed = true;
      const url = decision.get_navigation_action().get_request().get_uri();
      if (!url || WEB_URL.test(url) || url.split("#")[0] === homeURL) return false;
      decision.ignore();
      return true;
    }
    if (decision.is_mime_type_supported() || [204, 205].includes(decision.get_response().get_status_code())) return false;
    this.#download = downloadReported();
    decision.download();
    return true;
  }

  // WebKit's navigation timing lacks the status, so our world is given it.
  #publishStatus() {
    const status = this.#view.get_main_resource()?.response?.get_status_code() ?? 0;
    run(this.#tab, `PerformanceNavigationTiming.prototype.responseStatus = ${status}`).catch(() => {});
  }

  /** The document has been parsed. */
  parsed() {
    if (this.#phase === "committed") this.#finish();
  }

  #finish() {
    this.#phase = "over";
    this.#over.resolve();
    this.#over = Promise.withResolvers();
  }

  /** The page's process has ended, or its tab has closed. */
  abandon() {
    this.#phase = "over";
    this.#over.promise.catch(() => {});
    this.#over.reject(new Refusal("gone"));
    this.#over = Promise.withResolvers();
  }

  /** Keeps what the page did earlier from being blamed on the coming input. */
  forget() {
    this.#outcome = { navigated: false };
    this.#committed = false;
  }

  /** @param {string} url */
  navigate(url) {
    // Loaded by its address, a blank page inherits from the page before it.
    return this.#ask(() => (url === "about:blank" ? this.#view.load_html("", url) : this.#view.load_uri(url)));
  }

  /** @param {boolean} hard */
  reload(hard) {
    return this.#ask(() => (hard ? this.#view.reload_bypass_cache() : this.#view.reload()));
  }

  /** @param {number} delta */
  traverse(delta) {
    const item = this.#view.get_back_forward_list().get_nth_item(delta);
    if (!item) throw new Refusal("no history");
    return this.#ask(() => this.#view.go_to_back_forward_list_item(item));
  }

  async stop() {
    this.#view.stop_loading();
    if (this.#phase !== "over") await this.#over.promise;
  }

  /** @param {() => void} start */
  #ask(start) {
    this.#phase = "asked";
    this.#outcome = { navigated: true };
    start();
    return this.#wait();
  }

  /** @returns {Promise<Outcome>} */
  async settle() {
    await this.#drain();
    return this.#outcome.navigated ? this.#wait() : this.#outcome;
  }

  /** @returns {Promise<Outcome>} */
  async #wait() {
    do {
      if (this.#phase !== "over") await this.#over.promise;
      // A navigation that ends early may be giving way to another.
      await this.#drain();
    } while (this.#phase !== "over");
    await this.#download;
    this.#download = null;
    const outcome = { ...this.#outcome, navigated: this.#committed };
    this.forget();
    return outcome;
  }

  // Lets a navigation that the page has scheduled get as far as starting. That
  // takes a timer in the page, then a round trip for each decision.
  async #drain() {
    let rounds = 0;
    do {
      this.#proposed = false;
      await run(this.#tab, NEXT_TASK).catch(() => {});
    } while (this.#proposed && ++rounds < MAX_ROUNDS);
  }
}
