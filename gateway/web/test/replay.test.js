import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startShop } from "./fixtures.js";
import { admin, agent, button, client, eventually, newPage, openRig, see, signedIn, until } from "./harness.js";
import { seeColour } from "./screen.js";

const operator = client(JSON.parse(readFileSync(join(process.env.RIG_DATA_DIR, "client.json"), "utf8")).operator_token);
const cli = (...args) => execFileSync(process.env.RIG_BINARY, args, { encoding: "utf8" }).trim();
const spansOf = async (rig) => (await agent("GET", `${rig.path}/recording`)).spans;
const jump = (page, { seq, action }) => button(page, `Jump to action ${seq}, ${action}`).click();

/** Waits until the recording of a running rig reaches a moment. */
const stored = (rig, at) => until("it is stored", async () => (await spansOf(rig)).at(-1)?.end_ms >= at);

async function openPlayer(t, rig) {
  const page = await newPage(t);
  await page.goto(cli("replay", rig.id));
  return page;
}

test("a browser plays back, without what it showed in private", async (t) => {
  const shop = await startShop(t);
  const rig = await openRig(t, { surface: "browser", backend: "runc", record: true }, [shop.host]);
  const page = await openPlayer(t, rig);
  const end = async (colour) => {
    await page.getByRole("slider").press("End");
    return page.locator("canvas").evaluate((canvas, colour) => {
      const { data } = canvas.getContext("2d").getImageData(canvas.width * 0.6, canvas.height * 0.9, 1, 1);
      return colour.every((level, index) => Math.abs(level - data[index]) < 20);
    }, colour);
  };
  /** Gives an action that began while a page showed, with nobody watching live. */
  const visit = async (name, colour) => {
    await rig.act("navigate", { url: `${shop.url}/${name}` });
    await until(`${name} is recorded`, () => end(colour));
    return rig.act("screenshot");
  };
  const red = await visit("red", [255, 0, 0]);
  const lime = await visit("lime", [0, 255, 0]);

  await admin("POST", `${rig.path}/control`, { private: true });
  const live = await page.context().newPage();
  await live.goto((await admin("POST", "/v1/signins", { rig_id: rig.id })).url);
  await see(live, "Recording paused");
  const hidden = await admin("POST", `${rig.path}/actions`, { action: "navigate", url: `${shop.url}/blue` });
  await seeColour(live, [0, 0, 255]);
  await admin("POST", `${rig.path}/actions`, { action: "navigate", url: `${shop.url}/yellow` });
  await seeColour(live, [255, 255, 0]);
  await admin("DELETE", `${rig.path}/control`);
  await live.getByText("Recording", { exact: true }).waitFor();
  await live.close();
  await stored(rig, (await spansOf(rig)).find(({ gap }) => gap).end_ms + 1);
  await admin("DELETE", rig.path);
  await see(page, /^closed$/i);

  await jump(page, lime);
  await seeColour(page, [0, 255, 0]);
  await jump(page, red);
  await seeColour(page, [255, 0, 0]);
  await see(page, `${shop.url}/red`);
  await button(page.locator("li[aria-current]"), `Jump to action ${red.seq}, screenshot`).waitFor();
  await jump(page, hidden);
  await see(page, "Private control");

  const [gap, after] = (await spansOf(rig)).filter((span, index, all) => span.gap || all[index - 1]?.gap);
  assert.deepEqual([gap.gap, after.key], ["private", true]);
  const { entries } = await admin("GET", `${rig.path}/log`);
  const release = entries.find(({ action }) => action === "release_control");
  assert(after.start_ms >= Date.parse(release.at), "something was recorded in private");

  await jump(page, red);
  await page.getByLabel("Speed").selectOption("4");
  await button(page, "Play").click();
  await seeColour(page, [255, 255, 0]);
  await button(page, "Play").waitFor();
});

test("a terminal plays back and exports, and still parks", async (t) => {
  await admin("PATCH", "/v1/settings", { record: true, idle_s: { terminal: 3 } });
  const rig = await openRig(t, { surface: "terminal", backend: "runc", record: false }).finally(() =>
    admin("PUT", "/v1/settings", {}),
  );
  await rig.act("exec", { command: "echo first-$((6 * 7))" });
  await eventually(async () => (await agent("GET", rig.path)).phase, "parked");
  await admin("POST", `${rig.path}/control`, { private: true });
  await admin("POST", `${rig.path}/actions`, { action: "exec", command: "echo hunter2" });
  const exec = (command) => admin("POST", `${rig.path}/actions`, { action: "exec", command });
  const outlasting = exec("touch /tmp/began; until [ -e /tmp/open ]; do sleep 0.1; done; echo hunter2");
  await exec("until [ -e /tmp/began ]; do sleep 0.1; done");
  await admin("POST", `${rig.path}/control`, { private: false });
  await exec("touch /tmp/open");
  await outlasting;
  await admin("DELETE", `${rig.path}/control`);
  await rig.act("exec", { command: "echo second-$((1 + 1))" });
  await assert.rejects(admin("DELETE", `${rig.path}/recording`), { field: "id" });
  await admin("DELETE", rig.path);

  const [header, ...events] = cli("replay", rig.id, "--asciicast").split("\n").map(JSON.parse);
  assert.equal(header.version, 2);
  const story = events.map(([, , text]) => text).join("");
  assert.match(story, /first-42.*not recorded: private.*second-2/s);
  assert.doesNotMatch(story, /hunter2/);

  const page = await signedIn(t, rig);
  await page.getByRole("link", { name: "Replay" }).click();
  const terminal = page.getByRole("group", { name: "Recorded terminal" });
  await button(page, "Play").click();
  await see(terminal, "second-2");
  await see(terminal, "first-42");
  await page.getByRole("slider").press("Home");
  await terminal.getByText("second-2").waitFor({ state: "detached" });

  await button(page, "Delete").click();
  await button(page, "Delete recording").click();
  await page.getByRole("link", { name: "Replay" }).click();
  await see(page, "The recording is empty, or was deleted");
  assert.deepEqual(await spansOf(rig), []);
  cli("replay", rig.id, "--delete");
  assert.throws(() => cli("replay", rig.id, "--asciicast"), /is empty, or was deleted/);
  await assert.rejects(agent("GET", `${rig.path}/recording/0`), { code: "not_found" });
});

test("a recording is off by default, and goes with its workspace", async (t) => {
  const plain = await openRig(t, { surface: "terminal", backend: "runc", conversation_id: "unrecorded" });
  await assert.rejects(spansOf(plain), { code: "unsupported" });
  await assert.rejects(agent("POST", "/v1/rigs", { surface: "terminal", conversation_id: "unrecorded", record: true }), {
    field: "record",
  });

  const workspace = await operator("POST", "/v1/workspaces", { name: "brief" });
  await operator("PATCH", `/v1/workspaces/${workspace.id}`, { allow_containers: true });
  const { id } = await client(workspace.admin_token)("POST", "/v1/rigs?wait=60", {
    surface: "terminal",
    backend: "runc",
    record: true,
  });
  const folder = join(process.env.RIG_DATA_DIR, "archive/recordings/v1", workspace.id);
  await until("it is stored", () => existsSync(join(folder, id, "index-0")));
  await operator("DELETE", `/v1/workspaces/${workspace.id}`);
  assert(!existsSync(folder));
});
