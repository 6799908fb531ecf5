import assert from "node:assert/strict";
import { test } from "node:test";
import { startShop } from "./fixtures.js";
import { admin, button, client, compose, eventually, openRig, see, signedIn, until } from "./harness.js";
import { near, pointOf, seeColour } from "./screen.js";

async function watchShop(t, engine, options) {
  const shop = await startShop(t);
  const rig = await openRig(t, { surface: "browser", engine }, [shop.host]);
  await rig.act("navigate", { url: `${shop.url}/red` });
  const page = await signedIn(t, rig, options);
  await seeColour(page, [255, 0, 0]);
  return { shop, rig, page };
}

async function take(page, name = "Take control") {
  await button(page, name).click();
  await see(page, "You have control");
}

async function handBack(page) {
  await button(page, "Hand back").click();
  await button(page, "Take control").waitFor();
}

for (const engine of ["chromium", "firefox", "webkit"]) {
  test(`${engine}: a person watches an agent, takes over, types and hands back`, async (t) => {
    const { shop, rig, page } = await watchShop(t, engine);
    await rig.act("navigate", { url: `${shop.url}/lime` });
    await seeColour(page, [0, 255, 0]);
    await eventually(() => page.getByLabel("Address").inputValue(), `${shop.url}/lime`);

    await rig.act("click", { selector: "textarea" });
    await rig.act("type", { text: "agent " });
    const marker = await page.locator(".marker").boundingBox();
    assert(
      near([marker.x + marker.width / 2, marker.y + marker.height / 2], await pointOf(page, 303, 153)),
      "the marker is on the field",
    );

    await take(page);
    await assert.rejects(rig.act("type", { text: "refused" }), { code: "control_held" });
    await page.mouse.click(...(await pointOf(page, 450, 180)));
    await page.keyboard.type("Grüße!?");
    await page.keyboard.press("Backspace");
    await page.keyboard.press("Enter");
    await compose(page, ["に", "にほ", "にほん"], "日本");
    await page.keyboard.insertText("🙂");
    await eventually(() => shop.seen.value, "agent Grüße!\n日本🙂");
    assert(near(shop.seen.pressed, [450, 180]), `the press landed at ${shop.seen.pressed}`);

    await handBack(page);
    await rig.act("type", { text: " again" });
    await eventually(() => shop.seen.value, "agent Grüße!\n日本🙂 again");
    await page.getByRole("region", { name: "Timeline" }).getByText("left_mouse_down").waitFor();

    await rig.act("fill", { selector: "textarea", text: "" });
    const typing = rig.act("type", { text: "x".repeat(60_000) }).catch((refusal) => refusal);
    await until("the long text is under way", () => shop.seen.value.startsWith("x"));
    await take(page);
    await page.keyboard.type("|");
    assert.equal((await typing).code, "control_held");
    await page.keyboard.type("mine");
    await until("the person's text has arrived", () => shop.seen.value.endsWith("e"));
    assert.match(shop.seen.value, /^x{1,59999}\|mine$/);
  });
}

test("layouts, pasting, the wheel, the address bar and dialogs", async (t) => {
  const { shop, page } = await watchShop(t, "chromium", {
    permissions: ["clipboard-read", "clipboard-write"],
    deviceScaleFactor: 2,
  });
  assert.equal(await page.locator("canvas").evaluate((canvas) => canvas.width), 1280, "a dense screen gets every pixel");
  await take(page);
  await page.mouse.click(...(await pointOf(page, 300, 150)));

  const devtools = await page.context().newCDPSession(page);
  const press = (key) => devtools.send("Input.dispatchKeyEvent", { type: "keyDown", ...key });
  const [alt, control] = [1, 2];
  await page.keyboard.type("old");
  await press({ key: "ф", code: "KeyA", modifiers: control });
  await press({ key: "ж", code: "Semicolon", text: "ж" });
  await press({ key: "Dead", code: "Equal" });
  await compose(page, ["´"], "é");
  // Only Windows lets such a key through as text, so the test supplies it.
  await press({ key: "@", code: "KeyQ", modifiers: control | alt });
  await page.keyboard.insertText("@");
  await page.evaluate(() => navigator.clipboard.writeText(" one\r\ntwo"));
  await page.keyboard.press("Control+v");
  await eventually(() => shop.seen.value, "жé@ one\ntwo");

  await page.mouse.move(...(await pointOf(page, 800, 500)));
  await page.mouse.wheel(0, 240);
  await until("the page scrolls", () => shop.seen.scrolled > 0);

  await page.mouse.down();
  await eventually(() => shop.seen.held, 1);
  await page.keyboard.press("Shift+Escape");
  await button(page, "Hand back").and(page.locator(":focus")).waitFor();
  await eventually(() => shop.seen.held, 0);
  await page.mouse.up();

  await page.mouse.click(...(await pointOf(page, 300, 350)));
  await page.getByRole("alertdialog").getByText("<b>Name?</b>").waitFor();
  await page.getByLabel("Answer").fill("Ada");
  await button(page, "OK").click();
  await eventually(() => shop.seen.answer, "Ada");

  await page.getByLabel("Address").fill(`${shop.host}/blue`);
  await page.keyboard.press("Enter");
  await seeColour(page, [0, 0, 255]);
  await button(page, "Back").click();
  await seeColour(page, [255, 0, 0]);
  await button(page, "Forward").click();
  await seeColour(page, [0, 0, 255]);
});

test("a person who joins while a dialog is open can answer it", async (t) => {
  const shop = await startShop(t);
  const rig = await openRig(t, { surface: "browser" }, [shop.host]);
  await rig.act("navigate", { url: `${shop.url}/red` });
  await rig.act("evaluate", { expression: "alert('Stuck')" });
  const page = await signedIn(t, rig);
  await take(page);
  await button(page, "OK").click();
  await seeColour(page, [255, 0, 0]);
});

test("a private takeover hides the screen from the agent and other people", async (t) => {
  const { rig, page } = await watchShop(t, "chromium");
  const other = await page.context().newPage();
  const { token } = await admin("POST", "/v1/tokens", { name: "grace", kind: "human" });
  await other.goto((await client(token)("POST", "/v1/signins", { rig_id: rig.id })).url);
  await seeColour(other, [255, 0, 0]);

  await rig.act("evaluate", { expression: "1" });
  await take(other, "Take privately");
  await see(other, "Code had been run in this browser");
  await see(page, "The screen is hidden until grace hands back.");
  await seeColour(page, [0, 0, 0]);
  assert.equal(await page.getByLabel("Address").inputValue(), "");
  assert(await button(page, "Take control").isDisabled());
  await assert.rejects(rig.act("screenshot"), { code: "control_held" });

  await button(page, "End grace’s control").click();
  await seeColour(page, [255, 0, 0]);
  await button(other, "Take control").waitFor();
});

test("a conversation's rigs show side by side", async (t) => {
  const shop = await startShop(t);
  const colours = { Chromium: ["red", [255, 0, 0]], Firefox: ["blue", [0, 0, 255]] };
  let rig;
  for (const [engine, [name]] of Object.entries(colours)) {
    rig = await openRig(t, { surface: "browser", engine, conversation_id: "compare" }, [shop.host]);
    await rig.act("navigate", { url: `${shop.url}/${name}` });
  }
  const page = await signedIn(t, rig);
  await page.getByRole("link", { name: "Side by side" }).click();
  for (const [name, [, colour]] of Object.entries(colours)) await seeColour(page.getByRole("region", { name }), colour);
});
