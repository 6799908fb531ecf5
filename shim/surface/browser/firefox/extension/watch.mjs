// Watches for what BiDi does not report, or reports too late.
import { NavigableManager } from "chrome://remote/content/shared/NavigableManager.sys.mjs";
import { Downloads } from "resource://gre/modules/Downloads.sys.mjs";
import { Loads } from "./loads.mjs";

/** @typedef {(event: string, data: object) => void} Emit */

const PAGE_DIALOGS = ["alert", "confirm", "prompt"];

/**
 * @param {string} topic
 * @param {(subject: Gecko) => void} observer
 */
const observe = (topic, observer) => Services.obs.addObserver(observer, topic);

/** @param {Emit} emit */
export async function watch(emit) {
  watchTabs(emit);
  watchDocumentRequests();
  await watchDownloads(emit);
  // Firefox's own questions, such as for an HTTP password, would stall a load for ever.
  observe("common-dialog-loaded", (dialog) => {
    if (!PAGE_DIALOGS.includes(dialog.args.promptType)) dialog.document.getElementById("commonDialog").cancelDialog();
  });
}

/** @param {Emit} emit */
function watchTabs(emit) {
  /** @param {Gecko} window */
  const adopt = (window) => {
    /** @param {Gecko} tab */
    const opened = ({ linkedBrowser }) => {
      Loads.of(linkedBrowser);
      emit("tabOpened", { context: NavigableManager.getIdForBrowser(linkedBrowser) });
    };
    window.gBrowser.tabs.forEach(opened);
    window.addEventListener("TabOpen", (/** @type {Gecko} */ event) => opened(event.target));
    window.addEventListener("TabClose", (/** @type {Gecko} */ event) => Loads.of(event.target.linkedBrowser).end());
    window.addEventListener("oop-browser-crashed", (/** @type {Gecko} */ { isTopFrame, originalTarget: browser }) => {
      if (!isTopFrame) return;
      emit("crashed", { context: NavigableManager.getIdForBrowser(browser) });
      Loads.of(browser).end("the page crashed");
    }, true);
  };
  for (const window of Services.wm.getEnumerator("navigator:browser")) adopt(window);
  observe("browser-delayed-startup-finished", adopt);
}

function watchDocumentRequests() {
  /**
   * @param {string} topic
   * @param {(loads: Loads, channel: Gecko) => void} report
   */
  const follow = (topic, report) => observe(topic, (channel) => {
    const { loadInfo } = channel.QueryInterface(Ci.nsIHttpChannel);
    const browser = loadInfo.browsingContext?.embedderElement;
    if (browser && loadInfo.externalContentPolicyType === Ci.nsIContentPolicy.TYPE_DOCUMENT) report(Loads.of(browser), channel);
  });
  follow("http-on-modify-request", (loads, channel) => loads.redirected(channel.URI.spec));
  for (const topic of ["http-on-examine-response", "http-on-examine-cached-response", "http-on-examine-merged-response"]) {
    follow(topic, (loads, channel) => loads.answered(channel.responseStatus));
  }
}

/** @param {Emit} emit */
async function watchDownloads(emit) {
  /** @type {WeakMap<object, string>} */
  const running = new WeakMap();
  /** @param {Gecko} download */
  const onDownloadChanged = (download) => {
    const id = running.get(download);
    if (!id || !download.stopped || !(download.succeeded || download.error || download.canceled)) return;
    running.delete(download);
    emit("downloadEnded", { id, failure: download.succeeded ? "" : download.error?.message || "cancelled" });
  };
  /** @param {Gecko} download */
  const onDownloadAdded = (download) => {
    const id = Services.uuid.generateUUID().toString();
    running.set(download, id);
    emit("downloadStarted", { id, name: PathUtils.filename(download.target.path) });
    const browser = BrowsingContext.get(download.source.browsingContextId)?.top.embedderElement;
    if (browser) Loads.of(browser).downloading();
    onDownloadChanged(download);
  };
  const list = await Downloads.getList(Downloads.ALL);
  await list.addView({ onDownloadAdded, onDownloadChanged });
}
