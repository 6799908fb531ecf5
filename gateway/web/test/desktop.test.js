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

  // A late viewer is sent no copies, so the two agree only if copies are drawn right.
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText(Array.from({ length: 80 }, (_, line) => `\nline ${line * 7919}`).join(""));
  await page.keyboard.press("Shift+ArrowLeft");
  await eventually(selected, ["1"]);
  const pixels = (viewer) => viewer.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  for (const notches of [-1, -2, 1]) {
    const before = await pixels(page);
    await page.mouse.wheel(0, 120 * notches);
    await until("the text scrolls", async () => (await pixels(page)) !== before);
  }
  const late = await signedIn(t, rig);
  await until("a late viewer has the same picture", async () => (await pixels(late)) === (await pixels(page)));

  const { image } = await rig.act("screenshot");
  const unlikeTheStill = async (canvas, base64) => {
    const still = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    still.drawImage(await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))])), 0, 0);
    const [want, got] = [still, canvas.getContext("2d")].map((context) => context.getImageData(0, 100, 1200, 690).data);
    return got.filter((value, at) => Math.abs(value - want[at]) > 100).length;
  };
  assert.equal(await page.locator("canvas").evaluate(unlikeTheStill, image.base64), 0);
});
