// The browser that WebKit's driver steers: a bare window for each tab. It also
// offers what classic WebDriver lacks, which is events, an isolated world, and
// control of a page that is loading, hung or showing a dialog.
import Gio from "gi://Gio";
import GLib from "gi://GLib";
import Gtk from "gi://Gtk?version=3.0";
import WebKit from "gi://WebKit2?version=4.1";
import system from "system";

import { saveDownloads } from "./downloads.js";
import { runInFrame } from "./frames.js";
import { Refusal, serve } from "./link.js";
import { button, followDrag } from "./pointer.js";
import { dropWorkers, listCookies, runInOrigin, setCookies } from "./profile.js";
import { evaluate, runWithClipboard } from "./scripts.js";
import { Session } from "./session.js";
import { snapshot } from "./snapshot.js";
import { Tab, tabs } from "./tab.js";

/** How long a page's process has to answer, or to finish dying. */
const ROLL_CALL_MS = 3000;

const [port, profile, downloadDir, homeURL] = system.programArgs;

Gtk.init(null);
const context = new WebKit.WebContext({
  website_data_manager: new WebKit.WebsiteDataManager({
    base_data_directory: `${profile}/data`,
    base_cache_directory: `${profile}/cache`,
  }),
});
GLib.mkdir_with_parents(profile, 0o700);
context.get_cookie_manager().set_persistent_storage(`${profile}/cookies.db`, WebKit.CookiePersistentStorage.SQLITE);
context.set_preferred_languages(["en-US", "en"]);
saveDownloads(context, downloadDir);

/** @param {string} url */
function open(url) {
  const tab = new Tab(context, homeURL);
  return { tab, loaded: tab.loads.navigate(url) };
}

const home = open(homeURL).loaded;
const session = new Session(context);

// Pages' random numbers come from their web processes, and TLS's from the
// network process. WebKit replaces either when it next needs one.
async function reseed() {
  const pid = new Gio.Credentials().get_unix_pid();
  const all = [...tabs.values()];
  for (const tab of all) tab.view.terminate_web_process();
  GLib.spawn_command_line_sync(`pkill --signal KILL --parent ${pid} --exact WebKitNetworkPr`);
  await Promise.all(all.map((tab) => tab.loads.reload(false)));
}

/** @type {Record<string, (params: any) => unknown>} */
const browserCalls = {
  session: () => home.then(() => session.findOrAdmit()),
  rollCall: () => Promise.all([...tabs.values()].map((tab) => tab.answers(ROLL_CALL_MS))),
  tabs: () => [...tabs.values()].map(({ id, view }) => ({ ID: id, URL: view.uri ?? "", Title: view.title ?? "" })),
  open() {
    const { tab, loaded } = open("about:blank");
    return loaded.then(() => tab.id);
  },
  reseed,
  dropWorkers: () => dropWorkers(context),
  cookies: () => listCookies(context),
  setCookies: ({ cookies }) => setCookies(context, cookies),
  runInOrigin: ({ origin, script }) => runInOrigin(context, origin, script),
};

/** @type {Record<string, (tab: Tab, params: any) => unknown>} */
const tabCalls = {
  find: () => null,
  close: (tab) => tab.close(),
  show: (tab, { width, height }) => tab.show(width, height),
  answer: (tab, { accept, text }) => tab.answer(accept, text),
  navigate: (tab, { url }) => tab.loads.navigate(url),
  reload: (tab, { hard }) => tab.loads.reload(hard),
  traverse: (tab, { delta }) => tab.loads.traverse(delta),
  stop: (tab) => tab.loads.stop(),
  forgetLoad: (tab) => tab.loads.forget(),
  settle: (tab) => tab.loads.settle(),
  awaitFetches: (tab, { ageMs }) => tab.whileDocumentLasts(tab.requests.awaitFetches(ageMs)).catch(() => true),
  button,
  followDrag,
  run: (tab, { owners, body }) => runInFrame(tab, owners, body),
  runWithClipboard: (tab, { body }) => runWithClipboard(tab, body),
  evaluate: (tab, { source, format }) => evaluate(tab, source, format),
  snapshot: (tab, { clip }) => snapshot(tab, clip),
};

serve(Number(port), (method, params) => {
  if (method in browserCalls) return browserCalls[method](params);
  const tab = tabs.get(params.tab);
  if (!tab) throw new Refusal("gone");
  return tabCalls[method](tab, params);
});
await new GLib.MainLoop(null, false).runAsync();
