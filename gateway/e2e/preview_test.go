package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type answerHead struct {
	http.Header
	status int
}

// browse makes one request. header holds names and values in turn.
func browse(t *testing.T, browser *http.Client, method, address, body string, header ...string) (answerHead, string) {
	t.Helper()
	request := expect.OK(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))).In(t)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := browser.Do(request)
	assert.NilError(t, err)
	defer response.Body.Close()
	return answerHead{response.Header, response.StatusCode}, string(expect.OK(io.ReadAll(response.Body)).In(t))
}

// reviewer has opened a preview link.
type reviewer struct {
	schema.Link
	browser *http.Client
	origin  string
}

func review(t *testing.T, m machine, port uint16, ttlS int) reviewer {
	t.Helper()
	link := expect.OK(m.api.Link(t.Context(), m.ID, schema.LinkRequest{Lane: schema.LanePreview, Port: int(port), TTLS: ttlS})).In(t)
	address := expect.OK(url.Parse(link.URL)).In(t)
	r := reviewer{link, loopbackClient(t, address.Port()), "http://" + address.Host}
	r.browser.Jar = expect.OK(cookiejar.New(nil)).In(t)
	entered, _ := browse(t, r.browser, http.MethodGet, link.URL, "", "Accept", "text/html")
	expect.Same(t, entered.Get("Location"), r.origin+"/")
	expect.Text(t, entered.Get("Set-Cookie"), "HttpOnly")
	return r
}

func (r reviewer) wantStatus(t *testing.T, want int, path string, header ...string) {
	t.Helper()
	if answer, body := browse(t, r.browser, http.MethodGet, r.origin+path, "", header...); answer.status != want {
		t.Errorf("%s %q: got %d %s, want %d", path, header, answer.status, body, want)
	}
}

// events opens a stream, and reads its only event.
func (r reviewer) events(t *testing.T) io.ReadCloser {
	t.Helper()
	response, err := r.browser.Get(r.origin + "/events")
	assert.NilError(t, err)
	expect.Same(t, expect.OK(bufio.NewReader(response.Body).ReadString('\n')).In(t), "data: 1\n")
	return response.Body
}

func testPreviews(t *testing.T, person, agent machine) {
	port := agent.startDevServer(t, "::1").GuestPort
	r := review(t, person, port, 600)
	expect.Same(t, agent.lastRow(t), fmt.Sprintf("create_preview ok map[port:%d preview:%s ttl_s:600]", port, r.ID))
	t.Run("headers", func(t *testing.T) { testPreviewHeaders(t, r, port) })
	expect.Same(t, agent.lastRow(t), fmt.Sprintf("use_preview ok map[port:%d preview:%s]", port, r.ID))
	t.Run("refusals", func(t *testing.T) { testPreviewRefusals(t, r, person, agent) })
	t.Run("bodies", func(t *testing.T) {
		sent := strings.Repeat(rand.Text(), 400_000)
		if _, echoed := browse(t, r.browser, http.MethodPost, r.origin+"/", sent); echoed != sent {
			t.Errorf("got %d of %d bytes back", len(echoed), len(sent))
		}
		assert.NilError(t, r.events(t).Close())
		agent.run(t, "until [ -e left ]; do sleep 0.05; done")
	})
	t.Run("revoking", func(t *testing.T) {
		socket, events := loadDevPage(t, r.browser, r.origin), r.events(t)
		expect.Code(t, agent.api.RevokePreview(t.Context(), agent.ID, r.ID), rig.Forbidden)
		assert.NilError(t, person.api.RevokePreview(t.Context(), person.ID, r.ID))
		r.wantStatus(t, http.StatusUnauthorized, "/?"+r.Query)
		wantCut(t, socket)
		if _, err := io.ReadAll(events); err == nil {
			t.Error("a stream that was cut looks complete")
		}
	})
	t.Run("expiry", func(t *testing.T) {
		brief := review(t, person, port, 6)
		_, _ = io.ReadAll(brief.events(t))
		brief.wantStatus(t, http.StatusUnauthorized, "/?"+brief.Query)
	})
	t.Run("a retry", func(t *testing.T) {
		ctx, request := client.WithIdempotencyKey(t.Context(), "once"), schema.LinkRequest{Lane: schema.LanePreview, Port: int(port)}
		first := expect.OK(person.api.Link(ctx, person.ID, request)).In(t)
		expect.Same(t, expect.OK(person.api.Link(ctx, person.ID, request)).In(t), first)
		assert.NilError(t, person.api.RevokePreview(t.Context(), person.ID, first.ID))
		if expect.OK(person.api.Link(ctx, person.ID, request)).In(t).URL == first.URL {
			t.Error("a retry brought a revoked link back")
		}
	})
}

func testPreviewHeaders(t *testing.T, r reviewer, port uint16) {
	answer, _ := browse(t, r.browser, http.MethodGet, r.origin+"/login", "")
	expect.Same(t, answer.Get("Location"), r.origin+"/home?a=1")
	expect.Same(t, answer.Values("Set-Cookie"), []string{"user=ann; Path=/"})
	expect.Same(t, answer.Get("X-Accel-Redirect")+answer.Get("Cache-Control"), "private")

	// This is also a route of the API, which a preview's origin never reaches.
	_, body := browse(t, r.browser, http.MethodGet, r.origin+"/v1/me?b=%2F&"+r.Query+"&a", "", "User-Agent", "", "Accept-Encoding", "br",
		"Origin", r.origin, "Referer", r.URL, "X-Forwarded-Uri", r.URL, "Authorization", "Bearer "+shared.Credentials.AdminToken)
	var seen map[string]string
	assert.NilError(t, json.Unmarshal([]byte(body), &seen))
	local := fmt.Sprint("localhost:", port)
	expect.Same(t, seen, map[string]string{"path": "/v1/me?b=%2F&a", "Host": local, "Origin": "http://" + local, "Cookie": "user=ann", "Accept-Encoding": "br"})
}

func testPreviewRefusals(t *testing.T, r reviewer, person, agent machine) {
	other := review(t, person, unusedPort(t), 600)
	other.wantStatus(t, http.StatusServiceUnavailable, "/")
	r.wantStatus(t, http.StatusForbidden, "/", "Origin", other.origin)
	r.wantStatus(t, http.StatusUnauthorized, "/m/1", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors")
	r.wantStatus(t, http.StatusOK, "/", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "navigate")
	r.wantStatus(t, http.StatusForbidden, "/m/1", "Service-Worker", "script")

	r.browser = &http.Client{Transport: r.browser.Transport}
	r.wantStatus(t, http.StatusOK, "/?"+r.Query)
	for _, query := range []string{"", other.Query, r.Query[:len(r.Query)-1]} {
		r.wantStatus(t, http.StatusUnauthorized, "/healthz?"+query)
	}

	_, err := agent.api.Link(t.Context(), agent.ID, schema.LinkRequest{Lane: schema.LanePreview, Port: 3000})
	expect.Code(t, err, rig.Forbidden)
	for _, port := range []int{0, 7911} {
		_, err = person.api.Link(t.Context(), person.ID, schema.LinkRequest{Lane: schema.LanePreview, Port: port})
		expect.Code(t, err, rig.Invalid)
	}
	expect.Same(t, expect.OK(person.api.Previews(t.Context(), person.ID)).In(t).Previews[0].URL, r.URL)
	expect.Same(t, expect.OK(agent.api.Previews(t.Context(), agent.ID)).In(t).Previews[0].URL, "")
}

func TestPortsPreviewedOnAnOperatorsDomain(t *testing.T) {
	t.Parallel()
	up := startUp(t, t.TempDir(), "--allow-backend", "runc", "--public-url", "https://rigs.example", "--preview-domain", "*.Previews.Example")
	minter := expect.OK(up.Admin.CreateToken(t.Context(), schema.TokenRequest{Name: "ann", Kind: schema.Human})).In(t)
	m := open(t, up.Admin.WithToken(minter.Secret), schema.OpenRequest{Backend: "runc"})
	link := expect.OK(m.api.Link(t.Context(), m.ID, schema.LinkRequest{Lane: schema.LanePreview, Port: int(m.startDevServer(t, "127.0.0.1").GuestPort)})).In(t)
	host := link.ID + ".previews.example"
	expect.Same(t, link.URL, "https://"+host+"/?"+link.Query)

	// This speaks as the proxy that ends TLS does.
	r := reviewer{link, loopbackClient(t, expect.OK(url.Parse(up.Credentials.URL)).In(t).Port()), "http://" + host}
	entered, _ := browse(t, r.browser, http.MethodGet, r.origin+"//other.example/?a=1&"+link.Query, "", "Sec-Fetch-Mode", "navigate")
	expect.Same(t, entered.Get("Location"), "https://"+host+"//other.example/?a=1")
	expect.Text(t, entered.Get("Set-Cookie"), "__Host-", "Secure")
	cookie, _, _ := strings.Cut(entered.Get("Set-Cookie"), ";")
	r.wantStatus(t, http.StatusOK, "/", "Cookie", cookie, "Origin", "https://"+host)
	awaitText(t, &up.Stderr, "a preview link was used")

	deleteToken(t, up.Credentials.URL, up.Credentials.AdminToken, minter.ID)
	r.wantStatus(t, http.StatusUnauthorized, "/", "Cookie", cookie)
}
