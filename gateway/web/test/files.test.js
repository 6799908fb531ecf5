import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { admin, button, eventually, gateway, openRig, see, signedIn, until } from "./harness.js";
import { near, pointOf, seeColour } from "./screen.js";

async function take(page) {
  await button(page, "Take control").click();
  await see(page, "You have control");
}

/** Drags a real file from outside the browser to a pixel of the rig. */
async function dropFile(t, page, pixel, name, content) {
  const folder = await mkdtemp(join(tmpdir(), "rigs-drop-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, name), content);
  const [x, y] = await pointOf(page, ...pixel);
  const devtools = await page.context().newCDPSession(page);
  const data = { items: [], files: [join(folder, name)], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) await devtools.send("Input.dispatchDragEvent", { type, x, y, data });
}

async function save(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  assert.equal(download.suggestedFilename(), name);
  return readFile(await download.path(), "utf8");
}

const returnDrops = `document.documentElement.style.background = "red";
  ondragover = (event) => event.preventDefault();
  ondrop = async (event) => {
    event.preventDefault();
    const [file] = event.dataTransfer.files;
    const href = URL.createObjectURL(new Blob([JSON.stringify([event.clientX, event.clientY, await file.text()])]));
    Object.assign(document.createElement("a"), { href, download: "seen-" + file.name }).click();
  }; 1`;

test("a person drops a file on a page, and saves its download", async (t) => {
  const rig = await openRig(t, { surface: "browser" });
  await rig.act("evaluate", { expression: returnDrops });
  const page = await signedIn(t, rig);
  await seeColour(page, [255, 0, 0]);
  await dropFile(t, page, [300, 200], "early.txt", "");
  await see(page, "Take control before dropping files");
  await take(page);

  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/rig/files/**", (route) => held.then(() => route.continue()), { times: 1 });
  await dropFile(t, page, [300, 200], "é.txt", "content");
  await page.getByRole("progressbar", { name: "Sending é.txt" }).waitFor();
  release();
  await see(page, "Saved as /tmp/cc-drops/é.txt. Dropped on the page.");
  await until("the page downloads", async () => (await rig.act("downloads")).data.files.length > 0);
  await button(page, "Downloads").click();
  const [x, y, content] = JSON.parse(await save(page, "seen-é.txt"));
  assert(near([x, y], [300, 200]), `the drop was at ${x}, ${y}`);
  assert.equal(content, "content");

  await admin("POST", `${rig.path}/actions`, { action: "evaluate", expression: `setTimeout(() => alert("Wait here")); 1` });
  await see(page, "Wait here");
  await dropFile(t, page, [30, 400], "late.txt", "");
  await see(page, /late.txt. The drop went no further: .*dialog/);
});

test("a person pastes into a desktop, is asked before copying out, and revokes it", async (t) => {
  t.after(() => admin("PATCH", "/v1/me/clipboard", { from_rig: "ask" }));
  const rig = await openRig(t, { surface: "computer" });
  const page = await signedIn(t, rig, { permissions: ["clipboard-read", "clipboard-write"] });
  const selected = async () => (await rig.act("clipboard_read", { selection: "primary" })).text.split("\n")[1];
  const own = () => page.evaluate(() => navigator.clipboard.readText());
  await seeColour(page, [0, 0, 0]);
  await rig.act("key", { text: "alt+F2" });
  await until("the launcher takes a command", async () => {
    await rig.act("type", { text: "x" });
    await rig.act("key", { text: "ctrl+a" });
    return selected();
  });
  await take(page);

  await page.evaluate(() => navigator.clipboard.writeText("日本"));
  // With nothing selected this copies nothing, as when it interrupts a program.
  for (const key of ["Backspace", "Control+c", "Control+v"]) await page.keyboard.press(key);
  await page.keyboard.type("!");
  await page.keyboard.press("Control+a");
  await eventually(selected, "日本!");
  await page.keyboard.press("Control+c");
  await see(page, "Let what you copy in a rig reach your own clipboard?");
  assert.equal(await own(), "日本");
  await button(page, "Allow for ten minutes").click();
  await eventually(own, "日本!");

  await page.evaluate(() => navigator.clipboard.writeText("stale"));
  for (const key of ["Control+x", "Control+v", "?", "Control+a"]) await page.keyboard.press(key);
  await eventually(selected, "日本!?");

  await page.goto(`${gateway}/settings/server/rigs`);
  await see(page, "Allowed until");
  await page.getByLabel("Copying out of rigs").selectOption("Ask first");
  await eventually(() => admin("GET", "/v1/me/clipboard"), { to_rig: "allow", from_rig: "ask" });
});

test("a person drags a file into a desktop, and out of its file manager", async (t) => {
  const rig = await openRig(t, { surface: "computer" });
  const page = await signedIn(t, rig);
  await seeColour(page, [0, 0, 0]);
  await take(page);
  await dropFile(t, page, [300, 200], "a b.txt", "there and back");
  await see(page, "Saved as /home/rig/Drops/a b.txt. Press Ctrl+V to paste.");

  const act = (action, args) => admin("POST", `${rig.path}/actions`, { action, ...args });
  await act("key", { text: "alt+F2" });
  await until("the launcher takes a command", async () => {
    await act("key", { text: "ctrl+a" });
    await act("type", { text: "thunar /home/rig/Drops" });
    await act("key", { text: "ctrl+a" });
    return (await act("clipboard_read", { selection: "primary" })).text.includes("\nthunar /home/rig/Drops\n");
  });
  await act("key", { text: "Return" });
  await until("the file's icon shows", async () => {
    const read = (canvas) => [500, 243].map((x) => canvas.getContext("2d").getImageData(x, 192, 1, 1).data[0]);
    const [folder, icon] = await page.locator("canvas").evaluate(read);
    return folder === 255 && icon < 250;
  });
  await page.mouse.move(...(await pointOf(page, 243, 167)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOf(page, 800, 500)), { steps: 10 });
  let nudges = 0;
  await until("the drag begins", async () => {
    await page.mouse.move(...(await pointOf(page, 700 + 20 * (nudges++ % 2), 500)));
    return !(await act("clipboard_read", { selection: "xdnd" })).data.empty;
  });
  await page.mouse.move(...(await pointOf(page, 800, 830)));
  await see(page, "Click to save, or drag on:");
  await page.mouse.up();
  assert.equal(await save(page, "a b.txt"), "there and back");
});
