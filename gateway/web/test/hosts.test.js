import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { button, openRig, see, signedIn } from "./harness.js";

const credentials = JSON.parse(readFileSync(join(process.env.RIG_DATA_DIR, "client.json"), "utf8"));

test("the operator's token, and no other, shows the hosts and drains one", async (t) => {
  await openRig(t, { surface: "terminal", backend: "runc" });
  const page = await signedIn(t, undefined, { expected: /40[34]/ });
  await page.getByRole("link", { name: "Hosts" }).click();
  await page.getByLabel("Operator token").fill(credentials.admin_token);
  await button(page, "Show hosts").click();
  await see(page, "Only the operator token");

  await page.getByLabel("Operator token").fill(` ${credentials.operator_token} `);
  await button(page, "Show hosts").click();
  await page.getByRole("row", { name: /local .* Ready [1-9]\d* .* of 12\.0 GB free .*runc .*terminal/ }).waitFor();
  assert(!(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).includes(credentials.operator_token));

  // Other tests need this host, so the request goes to one that does not exist.
  await page.route("**/v1/hosts/local/drain", (route) =>
    route.continue({ url: route.request().url().replace("local/", "none/") }),
  );
  await button(page, "Drain local").click();
  await page.getByLabel("Minutes until").fill("5");
  const [sent] = await Promise.all([page.waitForRequest("**/drain"), button(page, "Drain host").click()]);
  assert.deepEqual(sent.postDataJSON(), { timeout_s: 300 });
  await see(page, "There is no such host");
});
