// Reads and writes what sites keep, with no page.
import { ServiceWorkerCleanUp } from "resource://gre/modules/ServiceWorkerCleanUp.sys.mjs";

const SAME_SITE = { [Ci.nsICookie.SAMESITE_NONE]: "None", [Ci.nsICookie.SAMESITE_STRICT]: "Strict" };

/** @returns {object[]} those that are not partitioned */
export function listCookies() {
  const own = Services.cookies.cookies.filter((/** @type {Gecko} */ cookie) => !cookie.originAttributes.partitionKey);
  return own.map((/** @type {Gecko} */ cookie) => ({
    name: cookie.name,
    value: cookie.value,
    domain: cookie.host,
    path: cookie.path,
    expires: cookie.isSession ? -1 : cookie.expiry / 1000,
    httpOnly: cookie.isHttpOnly,
    secure: cookie.isSecure,
    sameSite: SAME_SITE[cookie.sameSite] ?? "Lax",
  }));
}

/**
 * Awaits an expression in a sandbox that has the origin's rights and storage.
 * @param {string} origin
 * @param {string} script
 * @returns {Promise<string>}
 */
export async function runInOrigin(origin, script) {
  const principal = Services.scriptSecurityManager.createContentPrincipal(Services.io.newURI(origin), {});
  // Firefox opens localStorage only for some window.
  const window = Services.wm.getMostRecentWindow("navigator:browser");
  const storage = Services.domStorageManager.createStorage(window, principal, principal, "");
  const localStorage = Object.fromEntries(["key", "getItem", "setItem"].map((name) => [name, storage[name].bind(storage)]));
  const sandbox = Cu.Sandbox(principal, { wantGlobalProperties: ["indexedDB", "URL", "TextEncoder", "atob", "btoa"] });
  try {
    sandbox.localStorage = Cu.cloneInto(localStorage, sandbox, { cloneFunctions: true });
    sandbox.location = Cu.cloneInto({ origin: principal.originNoSuffix }, sandbox);
    return await Cu.evalInSandbox(script, sandbox);
  } finally {
    Cu.nukeSandbox(sandbox);
  }
}

/** Removes every service worker, and the caches that they serve from. */
export async function dropWorkers() {
  await ServiceWorkerCleanUp.removeAll();
  const listing = Services.qms.listOrigins();
  await new Promise((listed) => (listing.callback = listed));
  const { CacheStorage } = Services.wm.getMostRecentWindow("navigator:browser");
  for (const origin of listing.result.filter((/** @type {string} */ origin) => origin.startsWith("http"))) {
    const caches = new CacheStorage("content", Services.scriptSecurityManager.createContentPrincipalFromOrigin(origin));
    for (const name of await caches.keys()) await caches.delete(name);
  }
}
