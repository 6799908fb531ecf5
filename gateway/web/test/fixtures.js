// Servers on loopback: a site for rigs, a product that embeds the view, and a network that can fail.
import { once } from "node:events";
import { createServer as createHTTPServer } from "node:http";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { gateway } from "./harness.js";

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections?.();
  });
  return server.address().port;
}

function servePage(t, respond) {
  const handle = async (request, response) => {
    response.setHeader("Content-Type", "text/html; charset=utf-8");
    response.end(await respond(request));
  };
  return listen(t, createHTTPServer(handle));
}

const form = `<!doctype html><title>&lt;img src=x&gt; Shop</title>
<style>
  body { margin: 0; height: 3000px }
  textarea, button { position: fixed; left: 100px; top: 100px; width: 400px; height: 100px }
  button { top: 300px }
</style>
<textarea></textarea><button>Ask</button>
<script>
  const field = document.querySelector("textarea"), seen = { order: 0, value: "", held: 0 };
  const report = (change) => fetch("/seen", { method: "POST", body: JSON.stringify(Object.assign(seen, change, { order: seen.order + 1 })) });
  document.documentElement.style.background = location.pathname.slice(1);
  field.oninput = () => report({ value: field.value });
  document.querySelector("button").onclick = () => report({ answer: prompt("<b>Name?</b>") });
  onmousedown = (event) => report({ held: 1, pressed: [event.clientX, event.clientY] });
  onmouseup = () => report({ held: 0 });
  onscroll = () => report({ scrolled: scrollY });
</script>`;

/** Serves a form at /COLOUR. `seen` is what the page last reported of its input. */
export async function startShop(t) {
  const shop = { seen: { order: 0 } };
  const port = await servePage(t, async (request) => {
    if (request.url !== "/seen") return form;
    const seen = JSON.parse(await text(request));
    if (seen.order > shop.seen.order) shop.seen = seen;
    return "";
  });
  return Object.assign(shop, { port, host: `shop.test:${port}`, url: `http://shop.test:${port}` });
}

/** Serves a page of another origin with one script tag and a link. Its /link calls fresh. */
export async function startProduct(t, fresh) {
  const port = await servePage(t, (request) => {
    const { pathname, searchParams } = new URL(request.url, gateway);
    if (pathname === "/link") return fresh();
    const renew = fresh ? `document.querySelector("rig-view").renew = async () => (await fetch("/link")).text()` : "";
    return `<!doctype html><title>Product</title><link rel="icon" href="data:,">
      <rig-view src="${searchParams.get("link")}" style="width: 800px; margin-bottom: 3000px"></rig-view>
      <script>${renew}</script>
      <script src="${gateway}/rig-view.js"></script>`;
  });
  const origin = `http://127.0.0.1:${port}`;
  return { origin, showing: (link) => `${origin}/?link=${encodeURIComponent(link)}` };
}

/** Relays to the gateway while `up`. */
export async function startRelay(t) {
  const target = new URL(gateway);
  const sockets = new Set();
  const relay = { up: true };
  const server = createServer((near) => {
    if (!relay.up) return near.destroy();
    const far = connect(target.port, target.hostname);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => socket.destroy()));
    near.pipe(far).pipe(near);
  });
  const port = await listen(t, server);
  relay.through = (link) => link.replace(target.host, `127.0.0.1:${port}`);
  relay.cut = () => {
    relay.up = false;
    for (const socket of sockets) socket.destroy();
  };
  t.after(relay.cut);
  return relay;
}
