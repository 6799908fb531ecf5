import Gdk from "gi://Gdk?version=3.0";
import Gtk from "gi://Gtk?version=3.0";
import WebKit from "gi://WebKit2?version=4.1";
import system from "system";

import { serveJobs } from "./frames.js";
import { emit, Refusal } from "./link.js";
import { Loads } from "./loads.js";
import { watchDrags } from "./pointer.js";
import { Requests } from "./requests.js";
import { NEXT_TASK, readScript, roundTrip, run, WORLD } from "./scripts.js";

/** @type {Map<string, Tab>} */
export const tabs = new Map();
let lastID = 0;
/** How long a closing page has to show that it is not hung. */
const CLOSING_MS = 500;

// The tab that is shown has its window at the origin, which is how the shim
// tells its WebDriver handle. The others wait beside the screen.
const ASIDE = 4000;
/** @type {Tab | null} */
let shown = null;

const settings = {
  hardware_acceleration_policy: WebKit.HardwareAccelerationPolicy.NEVER,
  enable_smooth_scrolling: false,
  // A page revived from it would keep handles that a navigation should end.
  enable_page_cache: false,
};

const everywhere = [WebKit.UserContentInjectedFrames.ALL_FRAMES, WebKit.UserScriptInjectionTime.START];
const userScripts = [
  WebKit.UserScript.new_for_world(readScript("watch.js"), ...everywhere, WORLD, null, null),
  WebKit.UserScript.new(readScript("console.js"), ...everywhere, null, null),
];

const dialogKinds = {
  [WebKit.ScriptDialogType.ALERT]: "alert",
  [WebKit.ScriptDialogType.CONFIRM]: "confirm",
  [WebKit.ScriptDialogType.PROMPT]: "prompt",
};

/** One page, in a window that holds nothing else. */
export class Tab {
  id = String(++lastID);
  /**
   * What rejects each call that waits on the current document.
   * @type {Set<(refusal: Refusal) => void>}
   */
  #waiting = new Set();
  /** @type {GObject} */
  #dialog = null;
  /** @type {GObject} */
  #window;
  /**
   * Stands for its web process, which it shares with the tabs that it opens.
   * @type {symbol}
   */
  #process;

  /**
   * @param {GObject} context
   * @param {string} homeURL
   * @param {Tab} [opener]
   */
  constructor(context, homeURL, opener) {
    const origin = opener ? { related_view: opener.view } : { web_context: context, is_controlled_by_automation: true };
    this.#process = opener ? opener.#process : Symbol();
    const content = new WebKit.UserContentManager();
    for (const script of userScripts) content.add_script(script);
    serveJobs(content);
    content.register_script_message_handler_in_world("rig", WORLD);
    content.connect("script-message-received::rig", (/** @type {GObject[]} */ ...[, message]) => {
      const { parsed, level, text } = JSON.parse(message.get_js_value().to_string());
      if (parsed) this.loads.parsed();
      else this.emit("logged", { message: { level, text } });
    });
    /** @type {GObject} */
    this.view = new WebKit.WebView({ ...origin, settings: new WebKit.Settings(settings), user_content_manager: content });
    this.loads = new Loads(this, homeURL);
    this.requests = new Requests(this);
    this.#listen(homeURL);
    watchDrags(this);

    this.#window = new Gtk.Window({ decorated: false, child: this.view, focus_on_map: false });
    this.#window.set_default_size(...(shown ? shown.#window.get_size() : [1280, 800]));
    this.#window.move(ASIDE, 0);
    this.#window.show_all();
    tabs.set(this.id, this);
    this.emit("opened");
  }

  /** @param {string} homeURL */
  #listen(homeURL) {
    this.on("create", () => new Tab(this.view.web_context, homeURL, this).view);
    this.on("decide-policy", (decision, type) => type === WebKit.PolicyDecisionType.NAVIGATION_ACTION && this.#openAside(decision, homeURL));
    this.on("close", () => this.close());
    this.on("script-dialog", (dialog) => this.#holdDialog(dialog));
    this.on("web-process-terminated", (reason) => {
      // This has ended the driver's session. WebKit aborts if a command that is
      // on its way still finds it, and only the collector lets go of it.
      system.gc();
      if (reason !== WebKit.WebProcessTerminationReason.TERMINATED_BY_API) this.emit("crashed");
      this.#end();
    });
    this.on("permission-request", (request) => (request.deny(), true));
    // Without a password the site's own 401 page is shown.
    this.on("authenticate", (request) => (request.authenticate(null), true));
    // These would open windows of GTK's that take all input and that no still shows.
    for (const signal of ["context-menu", "print", "enter-fullscreen"]) this.on(signal, () => true);
    this.on("show-option-menu", (menu) => (menu.close(), true));
    this.on("run-color-chooser", (request) => (request.cancel(), true));
  }

  /**
   * Opens a link in a new tab, if it was clicked in one of the ways that ask for that.
   * @param {GObject} decision
   * @param {string} homeURL
   * @returns {boolean}
   */
  #openAside(decision, homeURL) {
    const action = decision.get_navigation_action();
    const asked = action.get_mouse_button() === Gdk.BUTTON_MIDDLE || action.get_modifiers() & Gdk.ModifierType.CONTROL_MASK;
    const isLink = action.get_navigation_type() === WebKit.NavigationType.LINK_CLICKED;
    const url = action.get_request().get_uri();
    if (!asked || !isLink || !action.is_user_gesture() || !/^https?:/.test(url)) return false;
    decision.ignore();
    new Tab(this.view.web_context, homeURL).view.load_uri(url);
    return true;
  }

  /**
   * @param {string} signal
   * @param {(...args: GObject[]) => unknown} handler
   */
  on(signal, handler) {
    this.view.connect(signal, (/** @type {GObject[]} */ ...[, ...args]) => handler(...args));
  }

  /**
   * @param {string} event
   * @param {object} [params]
   */
  emit(event, params) {
    emit(event, { tab: this.id, ...params });
  }

  /**
   * Gives what promise does, unless the document goes first: WebKit would then
   * leave it pending.
   * @template T
   * @param {Promise<T>} promise
   * @returns {Promise<T>}
   */
  whileDocumentLasts(promise) {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      promise.then(resolve, reject).finally(() => this.#waiting.delete(reject));
    });
  }

  documentEnded() {
    for (const reject of this.#waiting) reject(new Refusal("gone"));
    this.#waiting.clear();
    this.requests.forget();
    if (this.#dialog) {
      this.answer(false, null);
      this.emit("dialogClosed");
    }
  }

  #end() {
    this.documentEnded();
    this.loads.abandon();
  }

  async close() {
    if (!tabs.delete(this.id)) return;
    if (shown === this) shown = null;
    this.#window.move(ASIDE, 0);
    this.emit("closed");
    this.#end();
    // A process that is stuck in a script would outlive its last page.
    if (![...tabs.values()].some((other) => other.#process === this.#process) && !(await this.answers(CLOSING_MS))) {
      this.view.terminate_web_process();
    }
    this.#window.destroy();
  }

  /**
   * @param {number} limit milliseconds
   * @returns {Promise<boolean>} whether the page answered, or was seen to end, in time
   */
  answers(limit) {
    return new Promise((resolve) => {
      setTimeout(() => resolve(false), limit);
      roundTrip(this).then(() => resolve(true));
    });
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  async show(width, height) {
    if (shown && shown !== this) shown.#window.move(ASIDE, 0);
    shown = this;
    this.#window.move(0, 0);
    this.#window.resize(width, height);
    this.#window.present();
    this.view.grab_focus();
    if (this.view.get_allocated_width() === width && this.view.get_allocated_height() === height) return;
    await new Promise((resolve) => {
      const listener = this.view.connect_after("size-allocate", (/** @type {GObject[]} */ ...[, size]) => {
        if (size.width !== width || size.height !== height) return;
        this.view.disconnect(listener);
        resolve(null);
      });
    });
    // The page hears of its size only once it has painted the one before.
    await run(this, `while (innerWidth !== ${width} || innerHeight !== ${height}) ${NEXT_TASK}`).catch(() => {});
  }

  /** @param {GObject} dialog */
  #holdDialog(dialog) {
    const kind = dialogKinds[dialog.get_dialog_type()];
    this.#dialog = dialog;
    if (kind) this.emit("dialog", { dialog: { Kind: kind, Message: dialog.get_message() } });
    else this.answer(true, null);
    return true;
  }

  /**
   * @param {boolean} accept
   * @param {string | null} text
   */
  answer(accept, text) {
    const dialog = this.#dialog;
    if (!dialog) throw new Refusal("gone");
    this.#dialog = null;
    const kind = dialogKinds[dialog.get_dialog_type()];
    if (kind === "prompt" && accept) dialog.prompt_set_text(text ?? dialog.prompt_get_default_text());
    else if (kind !== "prompt" && kind !== "alert") dialog.confirm_set_confirmed(accept);
    dialog.close();
  }
}
