// The driver steers the browser through WebKit's inspector port. That takes no
// password and must be open to the guest's user, so it admits connections only
// while the driver is expected.
import Gio from "gi://Gio";
import GLib from "gi://GLib";
import WebKit from "gi://WebKit2?version=4.1";
import system from "system";

import { emit } from "./link.js";
import { tabs } from "./tab.js";

const IPPROTO_IP = 0;
const IP_MINTTL = 21;
/** More than any packet that a page can cause has. */
const MAX_TTL = 255;

/** @returns {GObject} the socket on which WebKit listens, and of which it tells nobody */
function findListener() {
  const port = Number(GLib.getenv("WEBKIT_INSPECTOR_SERVER").split(":")[1]).toString(16).toUpperCase();
  const table = new TextDecoder().decode(GLib.file_get_contents("/proc/net/tcp")[1]);
  const inode = table.match(`:${port} 0+:0+ 0A(?: +\\S+){5} +(\\d+)`)?.[1];
  for (const fd of Gio.File.new_for_path("/proc/self/fd").enumerate_children("standard::*", Gio.FileQueryInfoFlags.NOFOLLOW_SYMLINKS, null)) {
    if (fd.get_symlink_target() === `socket:[${inode}]`) return Gio.Socket.new_from_fd(Number(fd.get_name()));
  }
  throw new Error("WebKit is not listening for its driver");
}

/** The browser's end of a WebDriver session. */
export class Session {
  #listener = findListener();
  #id = "";

  /** @param {GObject} context */
  constructor(context) {
    context.connect("automation-started", (/** @type {GObject[]} */ ...[, session]) => {
      this.#listener.set_option(IPPROTO_IP, IP_MINTTL, MAX_TTL);
      this.#id = session.get_id();
      const info = new WebKit.ApplicationInfo();
      info.set_name("Rigs");
      session.set_application_info(info);
      session.connect("create-web-view", () => [...tabs.values()].at(-1)?.view);
      // WebKit ends the session whenever any page's process dies.
      session.connect("will-close", () => {
        this.#id = "";
        emit("sessionEnded", {});
      });
    });
    context.set_automation_allowed(true);
  }

  /** @returns {string} its id, or nothing if the driver may now start one */
  findOrAdmit() {
    if (!this.#id) {
      // WebKit aborts on a new session while the last one is still referred to.
      system.gc();
      this.#listener.set_option(IPPROTO_IP, IP_MINTTL, 0);
    }
    return this.#id;
  }
}
