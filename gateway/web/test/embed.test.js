import assert from "node:assert/strict";
import { test } from "node:test";
import { startProduct, startRelay, startShop } from "./fixtures.js";
import { admin, button, newPage, openRig, see, until } from "./harness.js";
import { seeColour } from "./screen.js";

const refusals = /WebSocket connection|Failed to load resource/;

async function allowedProduct(t, fresh) {
  const product = await startProduct(t, fresh);
  await admin("PATCH", "/v1/settings", { embed_origins: [product.origin] });
  return product;
}

/** Collects the page's sockets, what it sends on them, and how many frames it gets. */
function tap(page) {
  const traffic = { sockets: 0, sent: [], frames: 0 };
  page.on("websocket", (socket) => {
    traffic.sockets++;
    socket.on("framesent", ({ payload }) => traffic.sent.push(JSON.parse(payload).type));
    socket.on("framereceived", ({ payload }) => (traffic.frames += payload[0] === 1));
  });
  return traffic;
}

test("only the workspace's origins can embed, and only a control link can take over", async (t) => {
  const rig = await openRig(t, { surface: "terminal" });
  await rig.act("exec", { command: "echo embedded-$((2 + 2))" });
  const product = await allowedProduct(t);
  const page = await newPage(t);
  await page.goto(product.showing(await rig.link("watch")));
  await see(page, "embedded-4");
  assert.equal(await button(page, "Take control").count(), 0);

  await page.goto(product.showing(await rig.link("control", { subject: "<i>ada</i>" })));
  await button(page, "Take control").click();
  await see(page, "You have control");
  assert.equal((await admin("GET", rig.path)).controller, "human:<i>ada</i>");
  await admin("DELETE", rig.path);
  await see(page, "Ended on request");

  const other = await openRig(t, { surface: "terminal" });
  const stranger = await newPage(t, { expected: refusals });
  await stranger.goto((await startProduct(t)).showing(await other.link("watch")));
  await see(stranger, "is not in the workspace's setting embed_origins");
});

test("a link is renewed without a break, or else expires", async (t) => {
  const rig = await openRig(t, { surface: "terminal" });
  const fresh = () => rig.link("watch", { ttl_s: 5 });
  const page = await newPage(t, { expected: refusals });
  await page.goto((await allowedProduct(t)).showing(await fresh()));
  await see(page, "This link has expired");

  const traffic = tap(page);
  await page.goto((await allowedProduct(t, fresh)).showing(await fresh()));
  await until("the first link is long gone", () => traffic.sent.filter((type) => type === "renew").length >= 3);
  await rig.act("exec", { command: "echo renewed-$((2 + 3))" });
  await see(page, "renewed-5");
  assert.equal(traffic.sockets, 1);
});

test("a shell outlives the link that opened it", async (t) => {
  const rig = await openRig(t, { surface: "terminal" });
  const fresh = () => rig.link("control", { ttl_s: 5, subject: "ada" });
  const page = await newPage(t);
  await page.goto((await allowedProduct(t, fresh)).showing(await fresh()));
  await button(page, "Take control").click();
  const shell = page.getByRole("group", { name: "Shell" });
  await see(shell, /[$#]/);
  await page.keyboard.type("sleep 8; echo outlived-$((3 + 4))\n");
  await see(shell, "outlived-7");
});

test("frames resume after the network fails, and stop while the view is off screen", async (t) => {
  const shop = await startShop(t);
  const rig = await openRig(t, { surface: "browser" }, [shop.host]);
  const paint = (colour) => rig.act("navigate", { url: `${shop.url}/${colour}` });
  await paint("red");
  const relay = await startRelay(t);
  const page = await newPage(t, { expected: refusals });
  const traffic = tap(page);
  await page.goto((await allowedProduct(t)).showing(relay.through(await rig.link("watch"))));
  await seeColour(page, [255, 0, 0]);

  relay.cut();
  await see(page, "Reconnecting");
  await paint("blue");
  await until("a retry has failed", () => traffic.sockets > 2);
  relay.up = true;
  await seeColour(page, [0, 0, 255]);

  await page.evaluate(() => scrollTo(0, 2000));
  await until("the view pauses", () => traffic.sent.includes("pause"));
  await rig.act("screenshot");
  const before = traffic.frames;
  await paint("lime");
  await rig.act("screenshot");
  assert.equal(traffic.frames, before);
  await page.evaluate(() => scrollTo(0, 0));
  await seeColour(page, [0, 255, 0]);
});
