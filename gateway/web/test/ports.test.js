import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { admin, button, gateway, newPage, openRig, see, signedIn } from "./harness.js";

test("a person names a port, gives a reviewer a preview link and revokes it", async (t) => {
  const rig = await openRig(t, { surface: "terminal" });
  const page = await signedIn(t, rig, { expected: /400/ });
  await see(page, "Nothing is listening.");
  await rig.act("write_file", { path: "app.py", text: readFileSync("../e2e/testdata/ports/app.py", "utf8") });
  await rig.act("exec", { command: "python3 app.py ::1 5173", background: true });
  await see(page.getByRole("region", { name: "Ports" }), "python3");

  await button(page, "Share port 5173").click();
  await page.getByLabel("Dev domain").fill("app.example");
  await button(page, "Save").click();
  await see(page, "NAME.test or NAME.localhost");
  await page.getByLabel("Dev domain").fill("app.test");
  await button(page, "Save").click();
  await button(page, "Make link").click();
  await see(page, "app.test · 1 link");
  assert.equal((await admin("GET", `${rig.path}/ports`)).ports[0].domain, "app.test");

  const reviewer = await newPage(t, { expected: /CORS|ERR_FAILED|401/ });
  await reviewer.goto(await page.getByLabel("Preview address").inputValue());
  await see(reviewer, "300 modules. Reloaded.");
  const known = await reviewer.evaluate(
    async (api) => [
      location.href,
      document.cookie,
      document.referrer,
      performance.getEntries().map(({ name }) => name),
      await (await fetch("/headers")).text(),
      await fetch(`${api}/healthz`).catch(() => "API refused"),
    ],
    gateway,
  );
  assert.doesNotMatch(JSON.stringify(known), /rigs_preview/);
  assert.equal(known.at(-1), "API refused");

  await button(page, "Revoke").click();
  await see(reviewer, "Cut off.");
  await reviewer.reload();
  await see(reviewer, "has expired or was revoked");
});
