import assert from "node:assert/strict";
import { test } from "node:test";
import { button, compose, eventually, openRig, see, signedIn, until } from "./harness.js";
import { near, pointOf, seeColour } from "./screen.js";

test("a person watches a desktop, takes over, points and types", async (t) => {
  const rig = await openRig(t, { surface: "computer" });
  const page = await signedIn(t, rig);
  await seeColour(page, [0, 0, 0]);
  await rig.act("key", { text: "alt+F2" });
  await until("the launcher takes a command", async () => {
    await rig.act("key", { text: "ctrl+a" });
    await rig.act("type", { text: "mousepad" });
    await rig.act("key", { text: "ctrl+a" });
    return !(await rig.act("clipboard_read", { selection: "primary" })).data.empty;
  });
  await rig.act("key", { text: "Return" });
  await until("the editor fills the screen", async () => {
    await rig.act("key", { text: "super+Up", screenshot: true });
    const read = (canvas) => canvas.getContext("2d").getImageData(1200, 700, 1, 1).data[0];
    return (await page.locator("canvas").evaluate(read)) === 255;
  });

  await button(page, "Take control").click();
  await see(page, "You have control");
  await page.mouse.click(...(await pointOf(page, 450, 380)));
  await page.mouse.wheel(0, 120);
  await page.keyboard.type("Grüße!?");
  await page.keyboard.press("Backspace");
  await page.keyboard.press("Enter");
  await compose(page, ["に", "にほ"], "日本");
  await page.keyboard.press("Control+a");
  const selected = async () => (await rig.act("clipboard_read", { selection: "primary" })).text.split("\n").slice(1, -1);
  await eventually(selected, ["Grüße!", "日本"]);
  const { x, y } = (await rig.act("cursor_position")).data;
  assert(near([x, y], [450, 380]), `the pointer is at ${x}, ${y}`);
  assert.match(await page.locator(".picture").evaluate((picture) => picture.style.cursor), /^url\("data:image\/png/);
});
