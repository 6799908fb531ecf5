// Usage: node tasks.js http|stdio legacy|modern TASK...
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { URL } from "node:url";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [carrier, era, ...wanted] = process.argv.slice(2);
const { RIG_URL, RIG_TOKEN } = process.env;
// With no session, a client must name its conversation.
const query = era === "modern" ? "?conversation_id=tasks" : "";
const transport =
  carrier === "stdio"
    ? new StdioClientTransport({ command: "rig", args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(`${RIG_URL}/mcp${query}`), {
        requestInit: { headers: { Authorization: `Bearer ${RIG_TOKEN}` } },
      });
const mode = era === "modern" ? { pin: "2026-07-28" } : "legacy";
const client = new Client({ name: "tasks", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);

async function call(name, args, options) {
  const patient = { onprogress() {}, resetTimeoutOnProgress: true };
  const result = await client.callTool({ name, arguments: args }, { ...patient, ...options });
  return { ...result, text: result.content.map((block) => block.text ?? "").join("\n") };
}

const tool = (name) => async (action, args, options) => {
  const result = await call(name, { action, ...args }, options);
  assert.ok(!result.isError, `${name} ${action}: ${result.text}`);
  return result;
};
const [terminal, browser, desktop] = ["terminal_use", "browser_use", "computer_use"].map(tool);
const run = async (command) => (await terminal("exec", { command })).text;

async function until(what, done) {
  for (const deadline = Date.now() + 90_000; !(await done()); await sleep(100)) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

function assertStill({ content }) {
  const image = content.at(-1);
  assert.deepEqual([image.type, image.mimeType], ["image", "image/jpeg"]);
  assert.equal(Buffer.from(image.data, "base64").readUInt16BE(), 0xffd8);
}

const tasks = {
  async terminal() {
    const { tools } = await client.listTools();
    assert.ok(tools.find(({ name }) => name === "terminal_use").inputSchema.properties.command);
    await terminal("write_file", { path: "sum.py", text: 'print("☕", 6 * 7)' });
    assert.match(await run("python3 sum.py"), /☕ 42/);
    const refused = await call("terminal_use", { action: "exec", comand: "true" });
    assert.ok(refused.isError && refused.text.includes("comand"), refused.text);
    assert.match(await run("curl -sS https://unlisted.example"), /refused: unlisted\.example.*egress: \["HOST"\]/s);

    const stop = new globalThis.AbortController();
    const slow = terminal("exec", { command: "echo $$ >pid; exec sleep 300", timeout_s: 300 }, { signal: stop.signal });
    const alive = async () => (await run('kill -0 "$(cat pid)" && echo is-alive')).includes("is-alive");
    await until("the command runs", alive);
    stop.abort();
    await assert.rejects(slow);
    await until("the command has ended", async () => !(await alive()));
  },

  async browser() {
    await terminal("write_file", { path: "site/index.html", text: "<form><input name=drink aria-label=Drink><button>Order</button></form>" });
    await terminal("exec", { command: "python3 -m http.server -d site 8000 2>requests", background: true });
    await until("the site serves", async () => (await run("curl -s localhost:8000")).includes("<form>"));
    await browser("navigate", { url: "http://localhost:8000/" });
    const tree = (await browser("extract")).text;
    const ref = (role) => tree.match(new RegExp(`${role}.*?\\b(e\\d+)`))[1];
    await browser("fill", { ref: ref("textbox"), text: "cocoa" });
    assertStill(await browser("click", { ref: ref("button"), screenshot: true }));
    assert.match(await run("cat requests"), /GET \/\?drink=cocoa/);
  },

  async desktop() {
    assertStill(await desktop("screenshot"));
    const command = "bash -c 'echo $((6 * 7)) >/tmp/answer'";
    await desktop("key", { text: "alt+F2", screenshot: true });
    await until("the launcher takes a command", async () => {
      await desktop("key", { text: "ctrl+a" });
      await desktop("type", { text: command, screenshot: true });
      await desktop("key", { text: "ctrl+a", screenshot: true });
      return (await call("computer_use", { action: "clipboard_read", selection: "primary" })).text.includes(`\n${command}\n`);
    });
    await desktop("key", { text: "Return" });
    const { rigs } = JSON.parse((await call("rig_list", {})).text);
    const copy = { action: "copy_file", path: "/tmp/answer", to_rig: rigs.find((rig) => rig.mine && rig.exec).id };
    await until("the answer is written", async () => !(await call("computer_use", copy)).isError && /\n42\n/.test(await run("cat drops/*answer")));
  },
};

try {
  for (const name of wanted) {
    await tasks[name]();
    process.stdout.write(`${name} done\n`);
  }
  await transport.terminateSession?.();
} finally {
  await client.close();
}
