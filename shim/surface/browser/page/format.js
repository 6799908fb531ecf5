/**
 * Gives the value of an evaluate as JSON. It runs alone, in the page's world.
 * @param {unknown} result @returns {Promise<string>}
 */
async function formatResult(result) {
  const limit = 200000;
  const value = typeof result === "function" ? await result() : result;
  /** @type {unknown[]} */
  const path = [];
  let budget = limit;
  /** @this {unknown} @param {string} _key @param {unknown} item @returns {unknown} */
  function replace(_key, item) {
    if (budget-- < 0) return undefined;
    if (typeof item === "bigint" || typeof item === "symbol" || item instanceof Error) return String(item);
    if (typeof item === "number" && !Number.isFinite(item)) return String(item);
    if (typeof item !== "object" || item === null) return item;
    if (item instanceof Node) return `<${item.nodeName.toLowerCase()}>`;
    path.length = path.lastIndexOf(this) + 1;
    if (path.includes(item)) return "[circular]";
    const plain = item instanceof Map || item instanceof Set || item instanceof NodeList ? [...item] : item;
    path.push(item, plain);
    return plain;
  }
  return (JSON.stringify(value, replace) ?? "undefined").slice(0, limit);
}
