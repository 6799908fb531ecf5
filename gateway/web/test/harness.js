// A Chromium, and clients of the `rig up` whose data folder is RIG_DATA_DIR.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

const patienceMS = 180_000;

assert(process.env.RIG_DATA_DIR, "these tests are started by: go test ./gateway/web");
const credentials = JSON.parse(readFileSync(join(process.env.RIG_DATA_DIR, "client.json"), "utf8"));
export const gateway = credentials.url;

/** Gives a function that calls the API. It throws a refusal, with its `code`. */
export function client(token) {
  return async (method, path, body) => {
    const response = await fetch(gateway + path, {
      method,
      headers: { Authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    const answer = response.status === 204 ? {} : await response.json();
    if (!response.ok) throw Object.assign(new Error(`${method} ${path}: ${answer.detail}`), answer);
    return answer;
  };
}

export const admin = client(credentials.admin_token);
export const agent = client(credentials.agent_token);

const cleanups = new WeakMap();

/** Cleans up last first, and past a failure: a page left open would go on watching. */
function defer(t, cleanup) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      const failures = [];
      for (const each of cleanups.get(t)) await each().catch((failure) => failures.push(failure));
      if (failures.length > 0) throw failures[0];
    });
  }
  cleanups.get(t).unshift(cleanup);
}

/** Opens a rig as the agent, for the length of a test. A first open may have to build its pack. */
export async function openRig(t, request, hosts = []) {
  const { id } = await agent("POST", "/v1/rigs", request);
  const path = `/v1/rigs/${id}`;
  defer(t, () => admin("DELETE", path));
  await until("the rig has started", async () => (await agent("GET", path)).phase !== "provisioning", 10 * patienceMS);
  await admin("PUT", `${path}/egress`, { allow: hosts });
  return {
    id,
    path,
    act: (action, args) => agent("POST", `${path}/actions`, { action, ...args }),
    link: async (lane, more) => (await admin("POST", `${path}/links`, { lane, ...more })).url,
  };
}

export async function until(what, done, ms = patienceMS) {
  for (const deadline = Date.now() + ms; !(await done()); await pause(100)) {
    assert(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

/** Waits for read to give a value, and shows the difference if it never does. */
export async function eventually(read, expected) {
  const matches = async () => JSON.stringify(await read()) === JSON.stringify(expected);
  await until("it matches", matches).catch(async () => assert.deepEqual(await read(), expected));
}

let sharedBrowser;
after(async () => (await sharedBrowser)?.close());

function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert(executablePath, "chromium is missing; run: make setup");
  return chromium.launch({
    executablePath,
    chromiumSandbox: process.getuid() !== 0,
    args: [
      "--disable-background-networking",
      "--disable-quic",
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
    ],
  });
}

/**
 * Opens a page that shares no cookies or storage. The test fails on any error in
 * its console, CSP violations included, that `expected` does not match.
 */
export async function newPage(t, { expected, ...options } = {}) {
  const browser = await (sharedBrowser ??= launch());
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(patienceMS);
  const errors = [];
  context.on("weberror", (event) => errors.push(event.error().stack));
  context.on("console", (message) => {
    // The ports panel's poll can cross the news that its rig has closed.
    const crossed = /\/(ports|previews)$/.test(message.location().url) && message.text().includes("410");
    if (message.type() === "error" && !crossed && !expected?.test(message.text())) errors.push(message.text());
  });
  defer(t, async () => {
    await context.close();
    assert.deepEqual(errors, [], "the page logged errors");
  });
  return context.newPage();
}

/** Opens the console through a sign-in address, at a rig's page if one is given. */
export async function signedIn(t, rig, { as = admin, ...options } = {}) {
  const page = await newPage(t, options);
  await page.goto((await as("POST", "/v1/signins", { rig_id: rig?.id })).url);
  await button(page, "Sign out").waitFor();
  return page;
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/** Types as an input method does: drafts, and then the text that replaces them. */
export async function compose(page, drafts, text) {
  const devtools = await page.context().newCDPSession(page);
  for (const draft of drafts) {
    await devtools.send("Input.imeSetComposition", { text: draft, selectionStart: draft.length, selectionEnd: draft.length });
  }
  await devtools.send("Input.insertText", { text });
}
