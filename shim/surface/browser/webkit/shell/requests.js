/** @typedef {{began: number, ended: Promise<void>}} Fetch */

// WebKit does not say what a request is for, but it asks for these by type.
const NOT_FETCHED = /^(text\/(html|css|event-stream)|image\/|video\/|audio\/)/;

/** Reports a tab's requests, and knows which are under way. */
export class Requests {
  /** @type {Set<Fetch>} */
  #fetches = new Set();

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    tab.on("resource-load-started", (resource, request) => {
      if (!/^https?:/.test(request.get_uri())) return;
      const kind = resource === tab.view.get_main_resource() ? "document" : "";
      report(resource, request, (line) => tab.emit("requested", { request: { kind, ...line } }));
      if (!NOT_FETCHED.test(request.get_http_headers()?.get_one("Accept") ?? "")) this.#track(resource);
    });
  }

  /** @param {GObject} resource */
  #track(resource) {
    /** @type {Fetch} */
    const fetch = { began: Date.now(), ended: new Promise((resolve) => resource.connect("finished", () => resolve())) };
    this.#fetches.add(fetch);
    fetch.ended.then(() => this.#fetches.delete(fetch));
  }

  /** Drops those of a document that has gone. */
  forget() {
    this.#fetches.clear();
  }

  /**
   * Waits for the fetches that began in the last ageMs.
   * @param {number} ageMs
   * @returns {Promise<boolean>} whether there were any
   */
  async awaitFetches(ageMs) {
    const recent = [...this.#fetches].filter(({ began }) => Date.now() - began <= ageMs + 1);
    await Promise.all(recent.map(({ ended }) => ended));
    return recent.length > 0;
  }
}

/**
 * Logs each hop of a resource once.
 * @param {GObject} resource
 * @param {GObject} first its first request; each redirect makes another
 * @param {(line: object) => void} log
 */
function report(resource, first, log) {
  /** @param {GObject} request */
  const hopOf = (request) => ({ method: request.get_http_method(), url: request.get_uri() });
  /** @type {object | null} */
  let hop = hopOf(first);
  /** @param {object} outcome */
  const end = (outcome) => {
    if (hop) log({ ...hop, ...outcome });
    hop = null;
  };
  resource.connect("sent-request", (/** @type {GObject[]} */ ...[, request, redirect]) => {
    if (redirect) end({ status: redirect.get_status_code() });
    hop = hopOf(request);
  });
  resource.connect("notify::response", (/** @type {GObject} */ { response }) => end({ status: response.get_status_code() }));
  resource.connect("failed", (/** @type {GObject[]} */ ...[, error]) => end({ failure: error.message }));
  resource.connect("failed-with-tls-errors", () => end({ failure: "Unacceptable TLS certificate" }));
}
