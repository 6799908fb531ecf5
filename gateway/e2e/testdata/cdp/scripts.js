import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { after, test as nodeTest } from "node:test";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import {
  act,
  agent,
  api,
  closeSite,
  dial,
  eventually,
  handBack,
  id,
  link,
  log,
  path,
  person,
  site,
  take,
  visits,
} from "./world.js";

after(closeSite);

const test = (name, body) => nodeTest(name, { timeout: 120_000 }, body);
const heading = async () => (await act(agent, "extract", { kind: "text", selector: "h1" })).text;
const guardrails = (rules) => api(person, "PUT /v1/guardrails", rules);
const pngSize = (png) => [Buffer.from(png).readUInt32BE(16), Buffer.from(png).readUInt32BE(20)];

async function playwright(t) {
  const browser = await chromium.connectOverCDP(await link());
  t.after(() => browser.close());
  return browser;
}

async function raw(t, url) {
  const script = await dial(url ?? (await link()));
  t.after(() => script.socket.terminate());
  return script;
}

test("Playwright drives the rig, beside verbs and a viewer", async (t) => {
  const browser = await chromium.connectOverCDP(String(execFileSync("rig", ["cdp", id])).trim());
  t.after(() => browser.close());
  const viewer = await raw(t, await link(agent, { lane: "watch" }));
  const [page] = browser.contexts()[0].pages();
  assert.equal(page.url(), "about:blank");
  assert.equal(await page.goBack(), null);
  assert.equal(page.url(), "about:blank");
  await page.goto(site);
  await page.fill("[name=user]", "ada-lovelace");
  await page.click("button");
  await page.waitForURL(/hello/);
  assert.match(await heading(), /hello ada-lovelace/);
  assert.deepEqual(pngSize(await page.screenshot()), [1280, 800]);
  await page.setInputFiles("[type=file]", { name: "a.bin", mimeType: "text/plain", buffer: randomBytes(240_000) });
  assert.equal(await page.$eval("[type=file]", (input) => input.files[0].size), 240_000);
  assert.equal((await page.evaluate(() => "é".repeat(3e6))).length, 3e6);

  const context = await browser.newContext({ viewport: { width: 900, height: 500 } });
  const second = await context.newPage();
  await second.goto(`${site}/account`);
  assert.match(await second.frameLocator("iframe").locator("h1").textContent(), /framed/);
  assert.deepEqual(await second.evaluate(() => [innerWidth, innerHeight]), [900, 500]);
  assert.match(await heading(), /account/);
  assert.deepEqual((await act(agent, "screenshot")).display, { width: 900, height: 500 });
  await eventually(() => viewer.heard.some((message) => message.includes('"title":"/account","dialog"')));
  await Promise.all([second.waitForEvent("download"), second.click("a")]);
  await eventually(async () => (await act(agent, "downloads")).text.includes("Downloads/report.txt"));
  await assert.rejects(page.goto(site.replace("site", "denied")), /ERR_/);
  assert(!visits.some((visit) => visit.startsWith("denied")));

  await browser.close();
  // A still that meets the script's tab as it closes fails, and says so.
  const closing = (error) => assert.match(error.message, /the page changed or closed/);
  await eventually(async () => (await act(agent, "screenshot").catch(closing))?.display.width === 1280);
  const rows = JSON.stringify((await log()).filter((row) => row.action === "cdp"));
  assert.match(rows, /Page\.navigate.*Input\.insertText.*Input\.dispatchMouseEvent/);
  assert.doesNotMatch(rows, /ada-lovelace|site\.test/);
});

test("Puppeteer drives the rig, and closing every tab and the browser leaves it working", async () => {
  const browser = await puppeteer.connect({ browserWSEndpoint: await link() });
  const page = await (await browser.createBrowserContext()).newPage();
  await page.goto(site);
  await page.type("[name=user]", "grace");
  await Promise.all([page.waitForNavigation(), page.click("button")]);
  assert.match(await heading(), /hello grace/);
  assert.deepEqual(pngSize(await page.screenshot()), [800, 600]);
  for (const open of await browser.pages()) await open.close();
  assert.doesNotMatch(JSON.stringify(await act(agent, "tabs")), /file:|restarted/);
  await browser.close();
  assert.doesNotMatch(JSON.stringify(await act(agent, "navigate", { url: site })), /restarted/);
});

test("a takeover suspends a script, which then holds nothing up", async (t) => {
  const page = await (await playwright(t)).newPage();
  await page.route("**/*", (route) => route.continue());
  await page.goto(site);
  await page.evaluate(() => addEventListener("keyup", (event) => (document.querySelector("h1").textContent = `up ${event.key}`)));
  await page.keyboard.down("Shift");
  await take(false);
  assert.match(await heading(), /up Shift/);
  const waiting = page.goto(`${site}/later`);
  await eventually(async () => (await log()).some((row) => row.action === "cdp" && row.outcome === "control_held"));
  await act(person, "tab", { url: `${site}/theirs` });
  await act(person, "tab", { close: true });
  await act(person, "evaluate", { expression: "fetch('/routed').then((response) => response.status)" });
  assert(visits.includes("site.test/routed") && !visits.includes("site.test/later"));
  await handBack();
  await waiting;
  assert.equal(await page.title(), "/later");
  assert.equal((await act(agent, "wait_for_control", { timeout_s: 0 })).data.handed_back, true);
});

test("private control reaches no script, then or later, and Playwright goes on", async (t) => {
  const [spy, browser] = [await raw(t), await playwright(t)];
  const page = await browser.newPage();
  await page.goto(`${site}/sign-in`);
  const { targetInfos } = await spy.call("Target.getTargets");
  const { targetId } = targetInfos.find(({ url }) => url.endsWith("/sign-in"));
  const { sessionId } = await spy.call("Target.attachToTarget", { targetId, flatten: true });
  const inTab = (method, params) => spy.call(method, params, sessionId);
  for (const method of ["Page.enable", "Runtime.enable", "Network.enable", "Page.startScreencast"]) await inTab(method);
  await spy.call("Target.setDiscoverTargets", { discover: true });
  const expression = "new Promise((tell) => addEventListener('input', (event) => tell(event.target.value)))";
  const overheard = assert.rejects(inTab("Runtime.evaluate", { expression, awaitPromise: true }), /private control/);
  await inTab("Runtime.evaluate", { expression: "fetch('/before').then(() => 1)", awaitPromise: true });

  await take(true);
  await assert.rejects(dial(await link()), /control_held/);
  const before = spy.heard.length;
  await act(person, "fill", { selector: "[name=user]", text: "hunter2", submit: true });
  await act(person, "navigate", { url: `${site}/account` });
  await act(person, "evaluate", {
    expression: "console.log('hunter' + 2), fetch('/?user=hunter' + 2).then((r) => r.text()).then(() => 1)",
  });
  assert.deepEqual(spy.heard.slice(before), []);
  await handBack();

  await overheard;
  await page.waitForURL(/account/);
  assert.match(await page.frameLocator("iframe").locator("h1").textContent(), /framed/);
  await page.fill("[name=user]", "again");
  for (const method of ["Runtime.disable", "Runtime.enable", "Log.enable"]) await inTab(method);
  await inTab("Runtime.evaluate", { expression: "fetch('/after').then(() => 1)", awaitPromise: true });
  const [process, count] = JSON.parse(spy.heard.findLast((message) => message.includes("/after"))).params.requestId.split(".");
  const guesses = Array.from({ length: count }, (_, n) =>
    inTab("Network.getResponseBody", { requestId: `${process}.${n}` }).catch(String),
  );
  assert.match(String(await Promise.all(guesses)), /made under private control/);
  assert.doesNotMatch(spy.heard.join("\n"), /hunter2/);
});

test("a script's code records nothing in private, and is back afterwards", async (t) => {
  const page = await (await playwright(t)).newPage();
  const record = () => addEventListener("input", (event) => (localStorage.heard += ` ${event.target.value}`), true);
  await page.addInitScript(record);
  await page.exposeFunction("double", (n) => 2 * n);
  await page.goto(`${site}/sign-in`);
  await page.evaluate(() => (localStorage.heard = "heard"));
  await page.fill("[name=user]", "before");

  assert.match((await take(true)).private_note, /loaded afresh/);
  await act(person, "fill", { selector: "[name=user]", text: "hunter2" });
  await act(person, "reload");
  await act(person, "fill", { selector: "[name=user]", text: "hunter3" });
  await handBack();

  await page.fill("[name=user]", "after");
  await page.reload();
  await page.fill("[name=user]", "later");
  assert.equal(await page.evaluate(() => localStorage.heard), "heard before after later");
  assert.equal(await page.evaluate(() => window.double(2)), 4);
});

test("an init script can be removed, also after private control", async (t) => {
  const inTab = await (await raw(t)).tab(site);
  await inTab("Page.enable");
  const add = (source) => inTab("Page.addScriptToEvaluateOnNewDocument", { source });
  const [first] = [await add("window.ran = 'first'"), await add("window.ran = `${window.ran} second`")];
  await take(true);
  await handBack();
  await inTab("Page.removeScriptToEvaluateOnNewDocument", first);
  await assert.rejects(inTab("Page.removeScriptToEvaluateOnNewDocument", first), /Script not found/);
  await inTab("Page.navigate", { url: `${site}/again` });
  assert.equal((await inTab("Runtime.evaluate", { expression: "window.ran" })).result.value, "undefined second");
});

test("what verbs refuse is refused, and logged", async (t) => {
  const script = await raw(t);
  const inTab = await script.tab(site);
  await assert.rejects(inTab("Page.navigate", { url: "file:///home/rig/.rig/home.html" }), /forbidden: url/);
  await assert.rejects(inTab("DOM.setFileInputFiles", { files: ["/home/rig/.rig/home.html"], nodeId: 1 }), /forbidden: files/);
  await assert.rejects(script.call("Browser.crash"), /unsupported: .*Browser.crash/);
  assert((await log()).some((row) => row.outcome === "unsupported" && row.args.methods[0] === "Browser.crash"));
  assert.match((await inTab("Page.navigate", { url: "http://127.0.0.1:9223/json/version" })).errorText, /ERR_/);
  await assert.rejects(inTab("Runtime.evaluate", { expression: " ".repeat(1 << 20) }), /too_large: a command is at most 1 MiB/);
  const dense = { padding: randomBytes(300_000).toString("base64") };
  await assert.rejects((await raw(t)).call("Browser.getVersion", dense), /1009 too_large: .* in frames of 256 KiB/);
  await assert.rejects(dial((await link(agent, { lane: "watch" })).replace("stream", "cdp")), /forbidden/);
  await assert.rejects(dial((await link()).replace("/cdp/", "/stream/")), /forbidden/);
});

test("a burst shares rows, and a script that stops reading holds no takeover up", async (t) => {
  const script = await raw(t);
  const inTab = await script.tab(site);
  const rows = (await log()).length;
  script.socket.pause();
  const sizes = Array.from({ length: 300 }, (_, n) => 50_000 + n);
  const answers = Promise.allSettled(sizes.map((size) => inTab("Runtime.evaluate", { expression: `"x".repeat(${size})` })));
  const logged = async () => (await log()).slice(rows - 1).flatMap((row) => row.args.methods ?? []);
  await eventually(async () => (await logged()).filter((method) => method === "Runtime.evaluate").length >= 100);
  await take(true);
  await handBack();
  script.socket.resume();
  for (const [n, { value, reason }] of (await answers).entries()) {
    if (value) assert.equal(value.result.value.length, sizes[n]);
    else assert.match(reason.message, /private control/);
  }
  assert((await logged()).filter((method) => method === "Runtime.evaluate").length >= 300);
  assert((await log()).length - rows < 60);
});

test("guardrails bind a script, also once it is connected", async (t) => {
  t.after(() => guardrails({}));
  const [busy, idle, theirs] = [await raw(t), await raw(t), await raw(t, await link(person))];
  await guardrails({ classes: { packageInstall: "deny" } });
  await busy.call("Browser.getVersion");
  await guardrails({ classes: { networkEgress: "ask" } });
  await assert.rejects(busy.call("Target.createTarget", { url: site }), /1008 forbidden/);
  assert.match(await idle.closed, /1008 forbidden/);
  await theirs.call("Browser.getVersion");
  const url = await link();
  const asked = await dial(url).catch((error) => JSON.parse(error.message));
  await api(person, `POST /v1/approvals/${asked.approval_id}`, { decision: "approve" });
  await (await raw(t, url)).call("Browser.getVersion");
  await assert.rejects(dial(url), /approval_required/);
  await guardrails({ read_only: true });
  await assert.rejects(dial(url), /read-only/);
});

test("a connection ends with its token, its link or its rig", async (t) => {
  const token = await api(person, "POST /v1/tokens", { name: "script", kind: "agent" });
  const [revoked, last] = [await raw(t, await link(token.token)), await raw(t)];
  const expiring = await raw(t, await link(agent, { ttl_s: 3 }));
  await api(person, `DELETE /v1/tokens/${token.id}`);
  assert.match(await revoked.closed, /1008 unauthenticated/);
  assert.match(await expiring.closed, /ttl_s/);
  await api(person, `DELETE ${path}`);
  assert.match(await last.closed, /rig_closed/);
});
