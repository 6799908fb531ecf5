import GLib from "gi://GLib";

import { emit } from "./link.js";

/** @type {PromiseWithResolvers<void>} */
let report = Promise.withResolvers();
let lastID = 0;

/** Waits for the next report of a download. */
export function downloadReported() {
  return report.promise;
}

/**
 * @param {string} event
 * @param {object} params
 */
function announce(event, params) {
  emit(event, params);
  report.resolve();
  report = Promise.withResolvers();
}

/**
 * Gives a path in folder that nothing has yet.
 * @param {string} folder
 * @param {string} suggested the site's name for the file
 * @returns {string}
 */
function freePath(folder, suggested) {
  const name = suggested.replace(/[/\p{Cc}]/gu, "_").replace(/^\.+/, "") || "download";
  const [, stem, extension = ""] = /** @type {string[]} */ (name.match(/^(.+?)(\.[^.]*)?$/s));
  for (let copy = 0; ; copy++) {
    const path = `${folder}/${copy ? `${stem} (${copy})${extension}` : name}`;
    if (!GLib.file_test(path, GLib.FileTest.EXISTS)) return path;
  }
}

/**
 * @param {GObject} context
 * @param {string} folder
 */
export function saveDownloads(context, folder) {
  context.connect("download-started", (/** @type {GObject[]} */ ...[, download]) => {
    const id = String(++lastID);
    let failure = "";
    download.connect("decide-destination", (/** @type {GObject[]} */ ...[, suggested]) => {
      const path = freePath(folder, suggested);
      download.set_destination(path);
      announce("downloadStarted", { id, name: GLib.path_get_basename(path) });
      return true;
    });
    download.connect("failed", (/** @type {GObject[]} */ ...[, error]) => (failure = error.message));
    download.connect("finished", () => announce("downloadEnded", { id, failure }));
  });
}
