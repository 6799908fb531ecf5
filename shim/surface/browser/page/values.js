/**
 * Turns IndexedDB's values into the tagged JSON of Playwright's storageState, and back.
 * @param {number} maxBytes the most that one database may take
 */
function storedValues(maxBytes) {
  /** @type {Record<string, any>} */
  const arrays = {
    i8: Int8Array,
    ui8: Uint8Array,
    ui8c: Uint8ClampedArray,
    i16: Int16Array,
    ui16: Uint16Array,
    i32: Int32Array,
    ui32: Uint32Array,
    f32: Float32Array,
    f64: Float64Array,
    bi64: BigInt64Array,
    bui64: BigUint64Array,
  };
  const words = Object.entries({ undefined, null: null, NaN, Infinity, "-Infinity": -Infinity, "-0": -0 });

  /** @param {Uint8Array} bytes */
  function toBase64(bytes) {
    if (bytes.length > maxBytes) throw new RangeError("too large");
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  }
  /** @param {string} text */
  const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;

  /**
   * Throws at what has no tag, such as a Blob, a Map or a CryptoKey.
   * @param {any} value @param {Map<object, number>} ids @returns {unknown}
   */
  function encode(value, ids = new Map()) {
    const word = words.find(([, meaning]) => Object.is(meaning, value));
    if (word) return { v: word[0] };
    if (typeof value === "bigint") return { bi: String(value) };
    if (typeof value !== "object") return value;
    if (value instanceof Date) return { d: value.toISOString() };
    if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
    if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
    const k = Object.keys(arrays).find((kind) => value instanceof arrays[kind]);
    if (k) return { ta: { k, b: toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength)) } };
    if (ids.has(value)) return { ref: ids.get(value) };
    const id = ids.size + 1;
    ids.set(value, id);
    if (Array.isArray(value) && value.length <= maxBytes) return { id, a: Array.from(value, (item) => encode(item, ids)) };
    if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError("no tag");
    return { id, o: Object.entries(value).map(([k, item]) => ({ k, v: encode(item, ids) })) };
  }

  /** @param {any} tagged @param {Map<number, object>} made @returns {any} */
  function decode(tagged, made = new Map()) {
    if (typeof tagged !== "object" || tagged === null) return tagged;
    if ("v" in tagged) return words.find(([word]) => word === tagged.v)?.[1];
    if ("bi" in tagged) return BigInt(tagged.bi);
    if ("d" in tagged) return new Date(tagged.d);
    if ("r" in tagged) return new RegExp(tagged.r.p, tagged.r.f);
    if ("e" in tagged) return Object.assign(new Error(tagged.e.m), { name: tagged.e.n, stack: tagged.e.s });
    if ("ab" in tagged) return fromBase64(tagged.ab.b);
    if ("ta" in tagged) return new arrays[tagged.ta.k](fromBase64(tagged.ta.b));
    if ("ref" in tagged) return made.get(tagged.ref);
    const whole = "a" in tagged ? [] : {};
    made.set(tagged.id, whole);
    for (const { k, v } of tagged.o ?? tagged.a.map((/** @type {unknown} */ v, /** @type {number} */ k) => ({ k, v }))) {
      Object.defineProperty(whole, k, { value: decode(v, made), enumerable: true });
    }
    return whole;
  }

  return { encode, decode };
}
