// Reads and writes what sites keep, with no request.
import Gio from "gi://Gio";
import GLib from "gi://GLib";
import Soup from "gi://Soup?version=3.0";
import WebKit from "gi://WebKit2?version=4.1";

/**
 * @typedef {{name: string, value: string, domain: string, path: string, expires: number,
 *   httpOnly: boolean, secure: boolean, sameSite: string}} Cookie
 */

const SESSION = -1;
/** In the order of Soup.SameSitePolicy. */
const SAME_SITE = ["None", "Lax", "Strict"];

/**
 * Keeps the collector from a view that is in no window while it loads.
 * @type {Set<GObject>}
 */
const views = new Set();

Gio._promisify(WebKit.CookieManager.prototype, "get_all_cookies");
Gio._promisify(WebKit.CookieManager.prototype, "add_cookie");
Gio._promisify(WebKit.WebsiteDataManager.prototype, "clear");

/**
 * @param {GObject} context
 * @returns {Promise<Cookie[]>}
 */
export async function listCookies(context) {
  const cookies = await context.get_cookie_manager().get_all_cookies(null);
  return cookies.map((/** @type {GObject} */ cookie) => ({
    name: cookie.get_name(),
    value: cookie.get_value(),
    domain: cookie.get_domain(),
    path: cookie.get_path(),
    expires: cookie.get_expires()?.to_unix() ?? SESSION,
    httpOnly: cookie.get_http_only(),
    secure: cookie.get_secure(),
    sameSite: SAME_SITE[cookie.get_same_site_policy()],
  }));
}

/**
 * @param {GObject} context
 * @param {Cookie[]} cookies
 */
export async function setCookies(context, cookies) {
  for (const { name, value, domain, path, expires, httpOnly, secure, sameSite } of cookies) {
    const cookie = Soup.Cookie.new(name, value, domain, path, SESSION);
    if (expires !== SESSION) cookie.set_expires(GLib.DateTime.new_from_unix_utc(Math.floor(expires)));
    cookie.set_http_only(httpOnly);
    cookie.set_secure(secure);
    cookie.set_same_site_policy(SAME_SITE.indexOf(sameSite));
    await context.get_cookie_manager().add_cookie(cookie, null);
  }
}

/**
 * Awaits an expression in an empty document of the origin, which is no tab.
 * @param {GObject} context
 * @param {string} origin
 * @param {string} script
 * @returns {Promise<string>}
 */
export async function runInOrigin(context, origin, script) {
  const view = new WebKit.WebView({ web_context: context });
  views.add(view);
  try {
    await new Promise((loaded) => {
      view.connect(
        "load-changed",
        (/** @type {GObject[]} */ ...[, event]) => event === WebKit.LoadEvent.FINISHED && loaded(null),
      );
      view.load_html('<link rel=icon href="data:,">', `${origin}/`);
    });
    return (await view.call_async_javascript_function(`return ${script}`, -1, null, null, null, null)).to_string();
  } finally {
    views.delete(view);
    view.destroy();
  }
}

/**
 * Removes every service worker, and the caches that they serve from.
 * @param {GObject} context
 */
export async function dropWorkers(context) {
  const { SERVICE_WORKER_REGISTRATIONS, DOM_CACHE, MEMORY_CACHE } = WebKit.WebsiteDataTypes;
  await context.get_website_data_manager().clear(SERVICE_WORKER_REGISTRATIONS | DOM_CACHE | MEMORY_CACHE, 0, null);
}
