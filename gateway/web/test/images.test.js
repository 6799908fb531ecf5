import assert from "node:assert/strict";
import { test } from "node:test";
import { admin, button, gateway, see, signedIn } from "./harness.js";

test("image settings are saved, and bad ones are named", async (t) => {
  t.after(() => admin("PUT", "/v1/settings", {}));
  const page = await signedIn(t, undefined, { expected: /400|422/ });
  await page.goto(`${gateway}/settings/server/rigs`);
  await page.getByLabel("Terminal image").fill("./rootfs");
  await button(page, "Save changes").click();
  await see(page.getByRole("alert"), "is a local path");
  await page.getByLabel("Terminal image").fill("r.test/tools:1");
  await page.getByLabel("Other images").fill("r.test/team/*\n");
  await button(page, "Save changes").click();
  await see(page, /^Saved$/);
  const { exec_image, allowed_images } = await admin("GET", "/v1/settings");
  assert.deepEqual([exec_image, allowed_images], ["r.test/tools:1", ["r.test/team/*"]]);

  await page.getByLabel("Or its URL").fill("https://files.test/desktop.qcow2");
  await page.getByLabel("SHA-256").fill("abc");
  await button(page, "Import").click();
  await see(page.getByRole("alert"), "64 hex digits");

  await page.getByLabel("SHA-256").fill("");
  await page.getByLabel("qcow2 file").setInputFiles({ name: "disk.qcow2", mimeType: "", buffer: Buffer.from("disk") });
  const sent = page.waitForRequest("**/v1/images/desktop");
  await button(page, "Import").click();
  assert.equal((await sent).headers()["content-type"], "application/octet-stream");
  await see(page.getByRole("alert"), /runs desktops in VMs|not a qcow2 file/);
});
