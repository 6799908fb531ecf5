// Run by gateway/e2e/profiles, with a signed-in browser rig in RIG_ID.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { admin, button, see, signedIn } from "./harness.js";

test("a profile goes from the console to Playwright and back", async (t) => {
  const page = await signedIn(t, { id: process.env.RIG_ID });
  await button(page, "Save profile").click();
  await page.getByRole("textbox", { name: "Name" }).fill("By hand");
  await button(page, "Save").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export By hand").click()]);

  const context = await page
    .context()
    .browser()
    .newContext({ storageState: await download.path() });
  await context.route("**", (route) => route.fulfill({ contentType: "text/html", body: "" }));
  const shop = await context.newPage();
  await shop.goto(process.env.SHOP);
  assert.equal(await shop.evaluate(() => localStorage.token), "é✓ shop.test");
  const sid = (await context.cookies()).find(({ name }) => name === "sid");
  assert.deepEqual([sid.value, sid.httpOnly, sid.expires], ["open-sesame", true, -1]);
  await context.addCookies([{ name: "ad", value: "1", url: "https://other.test", partitionKey: "https://shop.test" }]);
  const path = `${await download.path()}.json`;
  await context.storageState({ path, indexedDB: true });

  await button(page, "Import").click();
  const buffer = Buffer.from(`\uFEFF${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
  await page.getByLabel("storageState").setInputFiles({ name: "state.json", mimeType: "application/json", buffer });
  await page.getByRole("textbox", { name: "Name" }).fill("playwright");
  await button(page, "Import profile").click();
  await see(page, "keeps no partitioned cookies");

  await page.getByRole("link", { name: "Rigs", exact: true }).click();
  await button(page, "Open rig").click();
  await page.getByRole("radio", { name: "Browser" }).check({ force: true });
  await page.getByRole("combobox", { name: "Profile" }).selectOption({ label: "playwright" });
  // The test's own rigs name their backend, which the console cannot.
  await page.route("**/v1/rigs", (route) => route.fulfill({ json: { id: process.env.RIG_ID } }));
  const [asked] = await Promise.all([page.waitForRequest("**/v1/rigs"), button(page, "Open").click()]);
  assert.equal(asked.postDataJSON().profile, (await admin("GET", "/v1/profiles/playwright")).id);
});
