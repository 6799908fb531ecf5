package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const siteName = "bench.test"

var loopback = netip.MustParseAddr("127.0.0.1")

// site is a web server on loopback that every contestant knows by one name.
type site struct{ host, resolver string }

func (s site) url(path string) string { return "http://" + s.host + path }

// withSite runs work while handler is served.
func withSite(ctx context.Context, handler http.Handler, work func(site) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(loopback, 0).String())
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // A failure shows as a page that does not load.
	owner := &fixtureOwner{ctx: ctx}
	resolver := dnstest.Start(owner)
	defer owner.cleanUp()
	resolver.SetA(siteName, loopback)
	port := netip.MustParseAddrPort(listener.Addr().String()).Port()
	return errors.Join(work(site{host: fmt.Sprintf("%s:%d", siteName, port), resolver: resolver.Addr()}), server.Close())
}

// fixtureOwner is as much of a test as dnstest needs.
type fixtureOwner struct {
	testing.TB
	ctx     context.Context
	cleanUp func()
}

func (*fixtureOwner) Helper()                           {}
func (o *fixtureOwner) Context() context.Context        { return o.ctx }
func (o *fixtureOwner) Cleanup(undo func())             { o.cleanUp = undo }
func (*fixtureOwner) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (*fixtureOwner) Fatalf(format string, args ...any) { log.Panicf(format, args...) }

// withGate runs work on a `rig up` whose rigs can be allowed the site.
func (b *bench) withGate(ctx context.Context, s site, work func(*stack.Up) error) error {
	flags := []string{"--allow-backend=runc", "--pool-size=0", "--egress-resolver", s.resolver, "--egress-allow-cidr", loopback.String() + "/32"}
	return b.withUp(ctx, flags, work)
}

// request asks for a browser on runc that reaches the site.
func (s site) request(engine rig.Engine) schema.OpenRequest {
	return schema.OpenRequest{Surface: "browser", Engine: engine, Backend: "runc", Egress: &schema.Egress{Allow: []string{s.host}}}
}

// withBrowserRig runs work on a Chromium rig that reaches the site.
func (b *bench) withBrowserRig(ctx context.Context, s site, work func(up *stack.Up, id string) error) error {
	return b.withGate(ctx, s, func(up *stack.Up) error {
		opened, err := up.Admin.Open(ctx, s.request(rig.Chromium), openWaitS)
		if err != nil {
			return err
		}
		return work(up, opened.ID)
	})
}

// orderPage is a form above a table. Its script's change(n) rewrites every row
// and paints the banner in the colour of n.
const orderPage = `<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Orders</title><link rel="icon" href="data:,">
<style>
body { margin: 0; font: 15px "Liberation Sans" }
h1 { margin: 0; padding: 20px; color: white; background: gray }
form, table { margin: 16px } label { display: inline-block; margin: 4px }
td, th { padding: 4px 12px; border-bottom: 1px solid #ccc }
</style>
<h1>Edition %[1]d</h1>
<main><form>
<label>Name <input id="name" name="name"></label> <label>Email <input id="email" name="email" type="email"></label>
<label>Street <input id="street" name="street"></label> <label>City <input id="city" name="city"></label>
<label>Notes <textarea id="notes" name="notes"></textarea></label>
<label>Size <select id="size" name="size"><option>small<option>medium<option>large</select></label>
<label><input id="express" name="post" type="radio" value="express"> Express</label>
<label><input id="terms" name="terms" type="checkbox"> Accept the terms</label>
<button id="send">Send</button> <button id="count" type="button">Count</button> <output></output>
</form>
<table><tr><th>Order<th>Item<th>Stock<th>Action</tr>%[2]s</table></main>
<script>
let clicks = 0, sent = "", loadedAt = 0;
const output = document.querySelector("output"), banner = document.querySelector("h1");
const drawn = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
addEventListener("load", () => (loadedAt = Date.now()));
document.querySelector("#count").onclick = (event) => (output.value = clicks += event.isTrusted);
document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  output.value = sent = [...new FormData(event.target).values()].join();
};
function change(n) {
  clicks = 0;
  banner.textContent = "Edition " + n;
  banner.style.background = "rgb(" + (n %% 8) * 32 + ",64,64)";
  document.querySelectorAll(".stock").forEach((cell, i) => (cell.textContent = "lot-" + n + "-" + i + "."));
}
</script>`

// serveOrders answers /?rows=N&edition=N.
func serveOrders(w http.ResponseWriter, r *http.Request) {
	rows, rowsErr := strconv.Atoi(r.FormValue("rows"))
	edition, editionErr := strconv.Atoi(r.FormValue("edition"))
	if rowsErr != nil || editionErr != nil {
		http.NotFound(w, r)
		return
	}
	var table []byte
	for i := range rows {
		table = fmt.Appendf(table, `<tr><td><a href="/orders/%[1]d">Order %[1]d</a><td>Crate of part %[2]d<td class="stock">lot-%[3]d-%[1]d.<td><button>Ship %[1]d</button></tr>`,
			i, i*edition%997, edition)
	}
	w.Header().Set("Content-Type", "text/html")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, orderPage, edition, table)
}
