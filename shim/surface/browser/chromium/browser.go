package chromium

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	maxVersionBytes = 4096
	// maxSessions bounds the tabs and out-of-process frames that are driven.
	maxSessions = 1024
)

// object is a command's parameters.
type object map[string]any

type browser struct {
	engine.Host
	socket *engine.Socket
	// worldName names the isolated worlds of this connection.
	worldName string

	mu pace.Monitor // guards the rest, and the state of tabs and sessions
	// sessions are by their own id, and targets are the same by their frame's.
	sessions, targets map[string]*session
	// stirScript, once set, begins every document.
	stirScript string
}

// session is the connection to one process's part of a tab.
type session struct {
	id, target string
	tab        *tab
	// contexts are the frames' JavaScript worlds.
	contexts map[contextKey]*world
	// logged counts console messages since release, which freed their objects.
	logged  int
	release *engine.Reply
}

// Connect implements engine.Engine.
func (Engine) Connect(ctx context.Context, host engine.Host) (engine.Browser, error) {
	path, err := socketPath(ctx, host.Guest)
	if err != nil {
		return nil, fmt.Errorf("find Chromium's socket: %w", err)
	}
	b := &browser{
		Host: host, worldName: rand.Text(),
		sessions: map[string]*session{}, targets: map[string]*session{},
	}
	b.mu.Lock() // events wait for the socket
	b.socket, err = engine.Dial(ctx, host.Guest, port, path, b.listen())
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	b.send("", "Browser.setDownloadBehavior", object{"behavior": "default", "eventsEnabled": true})
	if err := b.call(ctx, "", "Target.setAutoAttach", autoAttach("page"), nil); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func autoAttach(kind string) object {
	return object{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []object{{"type": kind}}}
}

func socketPath(ctx context.Context, g *guest.Client) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/json/version", port), nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := engine.HTTPClient(g, port).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct {
		URL string `json:"webSocketDebuggerUrl"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxVersionBytes), &version); err != nil {
		return "", err
	}
	address, err := url.Parse(version.URL)
	if err != nil {
		return "", err
	}
	return "/" + address.EscapedPath()[min(1, len(address.EscapedPath())):], nil
}

func (b *browser) send(session, method string, params object) *engine.Reply {
	return b.socket.Send(engine.Command{Method: method, Params: params, Session: session})
}

func (b *browser) call(ctx context.Context, session, method string, params object, result any) error {
	return translate(b.socket.Call(ctx, engine.Command{Method: method, Params: params, Session: session}, result))
}

// gonePattern matches CDP's many ways to say that something no longer exists.
var gonePattern = regexp.MustCompile(`(?i)find (context|object|node|default)|context was destroyed|navigated or closed|` +
	`no (frame|node|target)|not found|belong to the|not attached|promise was collected|target (closed|crashed)`)

func translate(err error) error {
	if refusal, ok := errors.AsType[*engine.ProtocolError](err); ok && gonePattern.MatchString(refusal.Message) {
		return engine.ErrGone
	}
	return err
}

// await returns once done, which runs under the lock, is true.
func (b *browser) await(ctx context.Context, done func() bool) error {
	if b.mu.Await(ctx, b.Done(), done) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), engine.ErrDisconnected)
}

func (b *browser) Tabs(ctx context.Context) ([]engine.TabInfo, error) {
	var reply struct {
		Targets []targetInfo `json:"targetInfos"`
	}
	err := b.call(ctx, "", "Target.getTargets", object{"filter": []object{{"type": "page"}}}, &reply)
	var tabs []engine.TabInfo
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, target := range reply.Targets {
		if s := b.targets[target.ID]; s != nil && !s.tab.closing {
			tabs = append(tabs, engine.TabInfo{ID: target.ID, URL: target.URL, Title: target.Title})
		}
	}
	return tabs, err
}

func (b *browser) Tab(_ context.Context, id string) (engine.Tab, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.targets[id]; s != nil {
		return s.tab, nil
	}
	return nil, engine.ErrGone
}

func (b *browser) NewTab(ctx context.Context) (string, error) {
	var created targetInfo
	if err := b.call(ctx, "", "Target.createTarget", object{"url": engine.BlankURL}, &created); err != nil {
		return "", err
	}
	return created.ID, b.await(ctx, func() bool { return b.targets[created.ID] != nil })
}

func (b *browser) CloseTab(ctx context.Context, id string) error {
	b.mu.Lock()
	if s := b.targets[id]; s != nil {
		s.tab.closing = true
	}
	b.mu.Unlock()
	if err := b.call(ctx, "", "Target.closeTarget", object{"targetId": id}, nil); err != nil {
		return err
	}
	return b.await(ctx, func() bool { return b.targets[id] == nil })
}

// Reseed ends the renderers and the network service. Chromium starts new ones,
// which take their randomness from the kernel.
func (b *browser) Reseed(ctx context.Context) error {
	var reply struct {
		Processes []struct {
			Type string `json:"type"`
			ID   int    `json:"id"`
		} `json:"processInfo"`
	}
	if err := b.call(ctx, "", "SystemInfo.getProcessInfo", nil, &reply); err != nil {
		return err
	}
	argv := []string{"kill", "-KILL"}
	for _, process := range reply.Processes {
		if process.Type == "renderer" || process.Type == "network.mojom.NetworkService" {
			argv = append(argv, strconv.Itoa(process.ID))
		}
	}
	var home *tab
	b.mu.Lock()
	for _, s := range b.sessions {
		home = s.tab
		home.reseeding = true
	}
	b.mu.Unlock()
	result, err := b.Guest.Exec(ctx, guest.Command{Argv: argv, Timeout: time.Minute}, nil)
	if err != nil {
		return err
	}
	if result.Code != 0 || home == nil {
		return engine.ErrRestart
	}
	if err := b.await(ctx, func() bool { return !home.reseeding }); err != nil {
		return err
	}
	return home.Reload(ctx, false)
}

func (b *browser) Done() <-chan struct{} { return b.socket.Done() }

func (b *browser) Close() error { return b.socket.Close() }
