package gateway_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway"
	"github.com/rigs/rigs/gateway/openapi/openapitest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store/redistest"
	"github.com/rigs/rigs/shim/rig"
)

const (
	operatorToken = "the-operator-of-this-test"
	sharedSecret  = "the-secret-that-these-gateways-share"
	patience      = 90 * time.Second
	execTrue      = `{"action":"exec","command":"true"}`
)

// world is Redis, a gateway, a host and a workspace.
type world struct {
	t                      *testing.T
	redis                  *redistest.Server
	authority              *certs.Authority
	gateway                *server
	peer                   *peer
	workspace              string
	operator, admin, agent user
	// tune changes the configuration of every gateway.
	tune func(*gateway.Config)
}

type server struct {
	url, link string
	stop      func()
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldOn(t, redistest.Start(t), func(*gateway.Config) {})
}

func newWorldOn(t *testing.T, redis *redistest.Server, tune func(*gateway.Config)) *world {
	w := &world{t: t, redis: redis, tune: tune, authority: must(certs.DeriveAuthority([]byte(sharedSecret), 0))}
	w.gateway = w.addGateway(w.config())
	w.peer = w.addPeer("host-a", 1000)
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	t.Cleanup(client.CloseIdleConnections)
	w.operator = user{t: t, client: client, url: w.gateway.url, token: operatorToken}
	w.workspace, w.admin = w.addWorkspace()
	w.agent = w.admin.mint(`{"name":"bot","kind":"agent"}`)
	return w
}

func (w *world) config() gateway.Config {
	config := gateway.Config{
		RedisURL: w.redis.URL, Secret: []byte(sharedSecret), OperatorToken: operatorToken,
		Listener: listen("127.0.0.1:0"), LinkListener: listen("127.0.0.1:0"),
	}
	w.tune(&config)
	return config
}

func (w *world) addGateway(config gateway.Config) *server {
	return &server{
		url: "http://" + config.Listener.Addr().String(), link: config.LinkListener.Addr().String(),
		stop: background(w.t, func(ctx context.Context) error { return gateway.Run(ctx, config) }),
	}
}

func (w *world) addWorkspace() (string, user) {
	made := as[schema.NewWorkspace](w.operator.do("POST /v1/workspaces", `{"name":"test"}`), 201)
	return made.ID, w.operator.with(made.AdminToken)
}

// stored gives every write that Redis has taken.
func (w *world) stored() string {
	var all strings.Builder
	dir := os.DirFS(w.redis.Dir)
	for _, name := range must(fs.Glob(dir, "*/*.aof")) {
		all.Write(must(fs.ReadFile(dir, name)))
	}
	if !strings.Contains(all.String(), w.workspace) {
		w.t.Fatal("the append-only file does not hold the workspace")
	}
	return all.String()
}

type user struct {
	t          *testing.T
	client     *http.Client
	url, token string
}

func (u user) with(token string) user { u.token = token; return u }
func (u user) via(s *server) user     { u.url = s.url; return u }

// request takes a route such as "GET /v1/me", and header names and values in turn.
func (u user) request(route string, body io.Reader, headers ...string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(u.t.Context(), method, u.url+path, body))
	if u.token != "" {
		request.Header.Set("Authorization", "Bearer "+u.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request
}

func (u user) do(route, body string, headers ...string) reply {
	return u.send(u.request(route, strings.NewReader(body), headers...))
}

func (u user) send(request *http.Request) reply {
	response, err := u.client.Do(request)
	if err != nil {
		return reply{t: u.t, body: err.Error()}
	}
	defer response.Body.Close()
	return read(u.t, response)
}

func (u user) mint(body string) user {
	u.t.Helper()
	return u.with(as[schema.NewToken](u.do("POST /v1/tokens", body), 201).Secret)
}

func (u user) me() schema.Token { return as[schema.Token](u.do("GET /v1/me", ""), 200) }

func (u user) open(fields string) rig.Rig {
	u.t.Helper()
	return as[rig.Rig](u.do("POST /v1/rigs", terminalWith(fields)), 201)
}

func terminalWith(fields string) string {
	return strings.Replace(`{"surface":"terminal",`+fields+`}`, ",}", "}", 1)
}

func (u user) get(r rig.Rig) rig.Rig { return as[rig.Rig](u.do("GET /v1/rigs/"+r.ID, ""), 200) }

func (u user) act(r rig.Rig, body string, headers ...string) reply {
	return u.do("POST /v1/rigs/"+r.ID+"/actions", body, headers...)
}

func (u user) log(r rig.Rig) []schema.LogEntry {
	return as[schema.Log](u.do("GET /v1/rigs/"+r.ID+"/log", ""), 200).Entries
}

func (u user) outcomes(r rig.Rig) (outcomes []string) {
	for _, entry := range u.log(r) {
		outcomes = append(outcomes, entry.Outcome)
	}
	return outcomes
}

func (u user) list(query string) (ids []string) {
	u.t.Helper()
	for _, r := range as[schema.RigList](u.do("GET /v1/rigs?"+query, ""), 200).Rigs {
		ids = append(ids, r.ID)
	}
	return ids
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// standInResult is what the peer gives for every verb. gateway/client checks real ones.
var standInResult = regexp.MustCompile(`"action":"\w+","text":"done\.*","data":\{"big":\d+\}`)

// read also holds every whole answer to the OpenAPI document.
func read(t *testing.T, response *http.Response) reply {
	body, err := io.ReadAll(response.Body)
	if err == nil && response.Request != nil {
		if err := openapitest.Check(response, standInResult.ReplaceAll(body, []byte(`"action":"wait","text":"","data":{}`))); err != nil {
			t.Error(err)
		}
	}
	return reply{t, response.StatusCode, response.Header, string(body)}
}

func (r reply) is(status int) {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got %d, want %d: %.500s", r.status, status, r.body)
	}
}

func as[T any](r reply, status int) (value T) {
	r.t.Helper()
	r.is(status)
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%v: %.500s", err, r.body)
	}
	return value
}

func (r reply) refused(status int, code rig.Code, field string) schema.Problem {
	r.t.Helper()
	problem := as[schema.Problem](r, status)
	if problem.Code != code || problem.Field != field || problem.Detail == "" || r.header.Get("Content-Type") != schema.ProblemJSON {
		r.t.Fatalf("got %s %s, want a problem %s on %q", r.header.Get("Content-Type"), r.body, code, field)
	}
	return problem
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func holds(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%.500q lacks %q", text, part)
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func async(send func() reply) <-chan reply {
	done := make(chan reply, 1)
	go func() { done <- send() }()
	return done
}

func listen(address string) net.Listener { return must(net.Listen("tcp", address)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
