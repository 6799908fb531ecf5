import assert from "node:assert/strict";
import { test } from "node:test";
import { startProduct, startShop } from "./fixtures.js";
import { admin, agent, button, client, eventually, gateway, newPage, openRig, see, signedIn } from "./harness.js";

const markup = "<img src=x onerror=alert(1)>";

test("a sign-in address works once, for one tab, until it signs out", async (t) => {
  const page = await newPage(t, { expected: /401/ });
  await page.goto(gateway);
  await see(page, "rig view");

  const { url } = await admin("POST", "/v1/signins", {});
  await page.goto(url);
  await page.getByRole("heading", { name: "Rigs", exact: true }).waitFor();
  assert.equal(page.url(), `${gateway}/`);
  await page.reload();
  await button(page, "Sign out").waitFor();
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

  const [tab] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("link", { name: "Settings" }).click({ button: "middle" }),
  ]);
  await see(tab, "Product site");

  const second = await page.context().newPage();
  await second.goto(url);
  await see(second, "That address did not sign you in");

  const session = client(await page.evaluate(() => sessionStorage.getItem("rigs.token")));
  await session("GET", "/v1/me");
  await button(page, "Sign out").click();
  await see(page, "You are signed out");
  await assert.rejects(session("GET", "/v1/me"), { code: "unauthenticated" });
});

test("a member is kept from settings, and is signed out when revoked", async (t) => {
  const { id, token } = await admin("POST", "/v1/tokens", { name: "lin", kind: "human" });
  const page = await signedIn(t, undefined, { as: client(token), expected: /40[134]/ });
  await page.getByRole("link", { name: "Settings" }).click();
  await see(page, "Only admins can see settings");
  await page.goto(`${gateway}/rigs/unknown`);
  await see(page, "No such rig");
  await admin("DELETE", `/v1/tokens/${id}`);
  await see(page, "You are signed out");
});

test("no other page can frame the console", async (t) => {
  const page = await newPage(t, { expected: /frame-ancestors/ });
  await page.goto((await startProduct(t)).showing(""));
  const refused = page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
  await page.evaluate((src) => document.body.append(Object.assign(document.createElement("iframe"), { src })), gateway);
  await refused;
});

test("a person opens a rig, allows a denied host and closes it", async (t) => {
  const shop = await startShop(t);
  const page = await signedIn(t, undefined, { expected: /400/ });
  await see(page, "No rigs are open");
  await button(page, "Open rig").click();
  await page.getByLabel("Conversation").fill(markup);
  await page.getByLabel("Allowed hosts").fill("not/a/host");
  await button(page, "Open").click();
  await page.getByRole("dialog").getByRole("alert").getByText("not/a/host").waitFor();
  await page.getByLabel("Allowed hosts").fill(" other.test:1,\n");
  await button(page, "Open").click();
  await see(page, "Watching");

  const path = `/v1${new URL(page.url()).pathname}`;
  const curl = async () =>
    (await agent("POST", `${path}/actions`, { action: "exec", command: `curl -sf other.test:${shop.port}` })).data.exit_code;
  assert.notEqual(await curl(), 0);
  await button(page, `Allow other.test:${shop.port}`).click();
  await see(page, "Nothing is being denied.");
  assert.equal(await curl(), 0);
  await see(page.getByRole("region", { name: "Timeline" }), `allow_added: other.test:${shop.port}`);

  await agent("POST", `${path}/actions`, { action: "exec", command: "getent hosts unlisted.test" });
  await button(page, "Allow unlisted.test").click();
  await see(page, "Nothing is being denied.");
  assert((await admin("GET", `${path}/egress`)).allow.includes("unlisted.test"));

  await page.getByRole("link", { name: "Rigs", exact: true }).click();
  const row = (table) => page.getByRole("table", { name: table }).getByRole("row").filter({ hasText: markup });
  await row("Open rigs").getByRole("button", { name: "Close" }).click();
  await button(page, "Close rig").click();
  await see(row("Ended rigs"), "Ended on request");
  assert.equal((await admin("GET", path)).phase, "closed");
});

test("a failed rig is retried with its hosts", async (t) => {
  t.after(() => admin("DELETE", "/v1/conversations/crashed"));
  const page = await signedIn(t);
  await see(page, "Ended");
  if (await button(page, "Show older rigs").isVisible()) await button(page, "Show older rigs").click();
  const row = page.getByRole("row").filter({ hasText: "crashed" });
  await see(row, "Its machine failed");
  await row.getByRole("button", { name: "Retry" }).click();
  await button(page, "Open new rig").click();
  await see(page, "Watching");
  const path = `/v1${new URL(page.url()).pathname}`;
  const { conversation_id, recorded } = await admin("GET", path);
  assert.deepEqual([conversation_id, recorded], ["crashed", true]);
  assert((await admin("GET", `${path}/egress`)).allow.includes("shop.test"));
});

test("an agent's call for a person shows in a banner and the title, as text", async (t) => {
  const page = await signedIn(t);
  const rig = await openRig(t, { surface: "terminal", labels: { task: markup } });
  await see(page, `task=${markup}`);
  await rig.act("request_control", { reason: markup });
  await see(page.getByRole("alert"), markup);
  assert.match(await page.title(), /^\(1\) Needs a person/);

  await page.getByRole("link", { name: "Go to rig" }).click();
  await button(page, "Take control").click();
  await eventually(() => page.title(), `${rig.id} · Rigs`);
  assert.equal(await page.locator("img[src=x]").count(), 0);
});

test("settings are saved, and a bad value is named and kept in its field", async (t) => {
  t.after(() => admin("PUT", "/v1/settings", {}));
  const page = await signedIn(t, undefined, { expected: /400/ });
  await page.goto(`${gateway}/settings/server/rigs`);
  const origins = page.getByLabel("Sites that may embed");
  await origins.fill("app.example");
  await page.getByLabel("Park an idle browser").fill("120");
  await page.getByLabel("Keep whole commands").check();
  await button(page, "Save changes").click();
  await see(page.getByRole("alert"), "must be an origin");
  assert.equal(await origins.getAttribute("aria-invalid"), "true");

  await admin("PATCH", "/v1/settings", { max_vcpus: 3 });
  await origins.fill("HTTPS://App.example/ \n\n");
  await button(page, "Save changes").click();
  await see(page, /^Saved$/);
  const { embed_origins, idle_s, log_commands, max_vcpus } = await admin("GET", "/v1/settings");
  assert.deepEqual([embed_origins, idle_s, log_commands, max_vcpus], [["https://app.example"], { browser: 120 }, true, 3]);
  await eventually(() => origins.inputValue(), "https://app.example");
  assert.equal(await page.getByLabel("Processors").inputValue(), "3");
});
