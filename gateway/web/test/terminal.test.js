import assert from "node:assert/strict";
import { test } from "node:test";
import { button, compose, openRig, see, signedIn } from "./harness.js";

test("a person watches an agent's commands, takes a shell and hands back", async (t) => {
  const rig = await openRig(t, { surface: "terminal" });
  await rig.act("exec", { command: "echo before-$((6 * 7))" });
  const page = await signedIn(t, rig);
  const feed = page.getByRole("group", { name: "Terminal feed" });
  await see(feed, "before-42");

  const running = rig
    .act("exec", { command: String.raw`printf '\e[38;2;255;128;0m<b>live-%s</b>\e[0m\n' 1; sleep 50` })
    .catch((refusal) => refusal);
  await see(feed, "<b>live-1</b>");
  await button(page, "Take control").click();
  assert.equal((await running).code, "control_held");

  const shell = page.getByRole("group", { name: "Shell" });
  await see(shell, /[$#]/);
  await page.keyboard.type("echo Grüße ");
  await compose(page, ["に", "にほん"], "日本");
  await see(shell, "日本");
  await page.keyboard.type(" > note; exit 3\n");
  await see(page, "The shell exited with code 3.");
  await button(page, "New shell").click();
  await see(shell, /[$#]/);
  await page.keyboard.type("echo second-$((1 + 1))\n");
  await see(shell, "second-2");

  await page.keyboard.press("Shift+Escape");
  await page.keyboard.press("Enter");
  await button(page, "Take control").waitFor();
  assert.equal((await rig.act("exec", { command: "cat note" })).data.stdout, "Grüße 日本\n");
  await see(feed, "cat note");
});
