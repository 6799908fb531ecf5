// Runs first in every document, in the page's own world, and passes what the
// page logs to watch.js.
{
  const dispatch = dispatchEvent.bind(window);
  const { CustomEvent, JSON: { stringify } } = window;

  /** @param {unknown} value */
  const describe = (value) => {
    try {
      return typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);
    } catch {
      return "[object]";
    }
  };
  /**
   * @param {string} level
   * @param {unknown[]} values
   */
  const report = (level, values) => dispatch(new CustomEvent("rig-console", { detail: `${level} ${values.map(describe).join(" ")}` }));

  for (const name of /** @type {const} */ (["debug", "error", "info", "log", "warn"])) {
    console[name] = new Proxy(console[name], {
      apply(original, self, values) {
        report(name === "warn" ? "warning" : name, values);
        return Reflect.apply(original, self, values);
      },
    });
  }
  addEventListener("error", (event) => event instanceof ErrorEvent && report("error", ["Uncaught", event.message]));
  addEventListener("unhandledrejection", (event) => report("error", ["Uncaught (in promise)", event.reason]));
}
