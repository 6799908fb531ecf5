/** @typedef {{name: string, keyPath?: string, keyPathArray?: string[]}} Keyed */
/** @typedef {{key?: any, keyEncoded?: any, value?: any, valueEncoded?: any}} StoredRecord */
/** @typedef {Keyed & {unique: boolean, multiEntry: boolean}} StoredIndex */
/** @typedef {Keyed & {autoIncrement: boolean, records: StoredRecord[], indexes: StoredIndex[]}} StoredStore */
/** @typedef {{name: string, version: number, stores: StoredStore[]}} StoredDatabase */

/**
 * Adds an origin of a profile to what the browser keeps, and gives all that it
 * then keeps, as JSON. It runs alone, with storedValues, in a document of the origin.
 * @param {{origin: string, localStorage: {name: string, value: string}[], indexedDB?: StoredDatabase[]}} given
 * @param {{each: number, all: number, only?: string[]}} room the most JSON of one database and of them all, and which to read
 * @returns {Promise<string>}
 */
async function mergeStorage(given, room) {
  // HSTS may have made this another origin's document.
  if (location.origin !== new URL(given.origin).origin) return "{}";
  const { encode, decode } = storedValues(room.each);

  /** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
  const answer = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  /** @param {IDBObjectStore | IDBIndex} of @returns {Keyed} */
  const keyed = ({ name, keyPath }) => (Array.isArray(keyPath) ? { name, keyPathArray: keyPath } : { name, keyPath: keyPath ?? undefined });

  /** @param {IDBDatabase} database @param {StoredStore} stored */
  function fill(database, { name, keyPath, keyPathArray, autoIncrement, indexes, records }) {
    const store = database.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
    for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
    for (const { key, keyEncoded, value, valueEncoded } of records) {
      store.put(value ?? decode(valueEncoded), store.keyPath === null ? (key ?? decode(keyEncoded)) : undefined);
    }
  }

  /** @param {IDBDatabase} database @returns {Promise<StoredDatabase>} */
  async function read(database) {
    const names = [...database.objectStoreNames];
    const stores = [];
    let left = room.each;
    let transaction;
    for (const name of names) {
      const store = (transaction ??= database.transaction(names)).objectStore(name);
      const records = [];
      const walk = store.openCursor();
      for (let cursor; (cursor = await answer(walk)); cursor.continue()) {
        const record = { keyEncoded: store.keyPath === null ? encode(cursor.key) : undefined, valueEncoded: encode(cursor.value) };
        if ((left -= JSON.stringify(record).length) < 0) throw new RangeError("too large");
        records.push(record);
      }
      const indexes = Array.from(store.indexNames, (name) => store.index(name));
      const described = indexes.map((index) => ({ ...keyed(index), unique: index.unique, multiEntry: index.multiEntry }));
      stores.push({ ...keyed(store), autoIncrement: store.autoIncrement, records, indexes: described });
    }
    return { name: database.name, version: database.version, stores };
  }

  for (const { name, value } of given.localStorage) localStorage.setItem(name, value);
  for (const { name, version, stores } of given.indexedDB ?? []) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => stores.forEach((store) => fill(opening.result, store));
    (await answer(opening)).close();
  }

  const items = [];
  for (let name; (name = localStorage.key(items.length)) !== null; ) items.push({ name, value: localStorage.getItem(name) });
  const listed = await indexedDB.databases();
  const databases = [];
  for (const { name = "" } of listed) {
    if (room.only && !room.only.includes(name)) continue;
    // Part of a database could break its site, so one is kept whole or only counted.
    const database = await answer(indexedDB.open(name)).catch(() => null);
    const whole = database && (await read(database).catch(() => null));
    database?.close();
    const size = new TextEncoder().encode(JSON.stringify(whole)).length;
    if (!whole || size > Math.min(room.each, room.all)) continue;
    room.all -= size;
    databases.push(whole);
  }
  return JSON.stringify({ localStorage: items, indexedDB: databases, databasesLeftOut: listed.length - databases.length });
}
