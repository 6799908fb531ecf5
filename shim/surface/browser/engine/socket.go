package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// MaxMessageBytes bounds what a browser may say at once.
	MaxMessageBytes = 128 << 20
	// maxKeptBuffer is the largest read buffer that outlives its message.
	maxKeptBuffer = 4 << 20
	// maxQueued bounds the commands that wait for a browser to read them.
	maxQueued = 1024
	// maxUnanswered bounds those that it has read and not answered.
	maxUnanswered = 16384
	// maxSessionBytes bounds a session's id, which a browser picks.
	maxSessionBytes = 256
)

// A page's strings may hold half a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Unmarshal decodes JSON that came from a browser.
func Unmarshal(data []byte, into any) error {
	if err := bulk.CheckJSON(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into, lenient)
}

// Quote gives text as a JavaScript string literal.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}

// HTTPClient reaches a loopback port of the guest, whatever host a URL names.
// Name 127.0.0.1 and the port, since browsers check the Host header.
func HTTPClient(g *guest.Client, port uint16) *http.Client {
	// Each redirect could name a new host, and so leave one more connection idle.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{CheckRedirect: stay, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := g.Dial(ctx, port)
			if err != nil {
				return nil, err
			}
			// A WebSocket is written 4 KiB at a time, and commands come in bursts.
			return wire.Gather(conn), nil
		},
		DisableCompression: true, MaxResponseHeaderBytes: bulk.Small,
	}}
}

// Command is a call of CDP or of WebDriver BiDi.
type Command struct {
	Method string `json:"method"`
	// Params must not be nil for BiDi.
	Params any `json:"params,omitzero"`
	// Session is CDP's.
	Session string `json:"sessionId,omitempty"`
}

// Event is a message that answers no call.
type Event struct {
	Method  string
	Session string
	Params  jsontext.Value
}

// ProtocolError is a browser's refusal of a command.
type ProtocolError struct {
	// Code is BiDi's, such as "no such frame". CDP has none worth reading.
	Code    string
	Message string
}

func (e *ProtocolError) Error() string { return e.Message }

// Socket carries JSON calls, matched to their answers by id, over a WebSocket.
type Socket struct {
	conn    *websocket.Conn
	onEvent func(Event)
	queue   chan []byte
	// queuedBytes counts too, since a command may repeat what the browser said.
	queuedBytes atomic.Int64
	life        context.Context
	end         context.CancelFunc

	mu      sync.Mutex // guards the rest
	lastID  int64
	waiting map[int64]*Reply
}

// Open opens the WebSocket at path on a loopback port of the guest.
func Open(ctx context.Context, g *guest.Client, port uint16, path string) (*websocket.Conn, error) {
	url := fmt.Sprintf("ws://127.0.0.1:%d%s", port, path)
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: HTTPClient(g, port)}) //nolint:bodyclose // the library owns it
	if err != nil {
		return nil, fmt.Errorf("open automation socket: %w", err)
	}
	return conn, nil
}

// Dial is Open for a Socket. onEvent is called in order, from the loop that also
// delivers answers, so it may Send but never Wait.
func Dial(ctx context.Context, g *guest.Client, port uint16, path string, onEvent func(Event)) (*Socket, error) {
	conn, err := Open(ctx, g, port, path)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(MaxMessageBytes)
	s := &Socket{conn: conn, onEvent: onEvent, queue: make(chan []byte, maxQueued), waiting: map[int64]*Reply{}}
	s.life, s.end = context.WithCancel(context.Background())
	go s.read()
	go s.write()
	return s, nil
}

// Reply is the answer to a command, once it comes.
type Reply struct {
	socket  *Socket
	id      int64
	session string
	done    chan struct{}
	// result starts with a JSON value.
	result []byte
	err    error
}

// Send queues a command without waiting, so that several can share a round
// trip. Commands reach the browser in the order sent.
func (s *Socket) Send(command Command) *Reply {
	s.mu.Lock()
	s.lastID++
	reply := &Reply{socket: s, id: s.lastID, session: command.Session, done: make(chan struct{})}
	s.waiting[reply.id] = reply
	unanswered := len(s.waiting)
	s.mu.Unlock()
	data, err := json.Marshal(struct {
		ID int64 `json:"id"`
		Command
	}{reply.id, command}, lenient)
	if err != nil {
		s.finish(reply.id, nil, fmt.Errorf("encode %s: %w", command.Method, err))
		return reply
	}
	if s.queuedBytes.Add(int64(len(data))) > MaxMessageBytes || unanswered > maxUnanswered || len(command.Session) > maxSessionBytes {
		_ = s.Close()
		return reply
	}
	select {
	case s.queue <- data:
	default: // The browser has stopped reading.
		_ = s.Close()
	}
	return reply
}

// Answered reports whether Wait would return at once with the answer.
func (r *Reply) Answered() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Wait decodes the answer's result into result, unless that is nil. Its error
// is a *ProtocolError, ErrDisconnected, ErrGone after Abandon, or ctx's cause.
func (r *Reply) Wait(ctx context.Context, result any) error {
	select {
	case <-r.done:
	case <-r.socket.life.Done():
		return ErrDisconnected
	case <-ctx.Done():
		r.socket.finish(r.id, nil, context.Cause(ctx))
		return context.Cause(ctx)
	}
	if r.err != nil || result == nil {
		return r.err
	}
	if err := cmp.Or(bulk.Claim(ctx, len(r.result)), bulk.CheckJSON(r.result)); err != nil {
		return err
	}
	return json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewBuffer(r.result), lenient), result)
}

// Call sends a command and waits for its answer.
func (s *Socket) Call(ctx context.Context, command Command, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.Send(command).Wait(ctx, result)
}

// Abandon fails the calls of a CDP session that will never answer them.
func (s *Socket) Abandon(session string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, reply := range s.waiting {
		if reply.session == session {
			delete(s.waiting, id)
			reply.err = ErrGone
			close(reply.done)
		}
	}
}

func (s *Socket) finish(id int64, result []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply, ok := s.waiting[id]; ok {
		delete(s.waiting, id)
		reply.result, reply.err = result, err
		close(reply.done)
	}
}

// Done is closed once the socket is.
func (s *Socket) Done() <-chan struct{} { return s.life.Done() }

// Close drops the connection.
func (s *Socket) Close() error {
	s.end()
	return nil
}

func (s *Socket) write() {
	defer s.end()
	defer func() { _ = s.conn.CloseNow() }()
	for {
		select {
		case data := <-s.queue:
			s.queuedBytes.Add(-int64(len(data)))
			if s.conn.Write(s.life, websocket.MessageText, data) != nil {
				return
			}
		case <-s.life.Done():
			return
		}
	}
}

func (s *Socket) read() {
	defer s.end()
	var buffer bytes.Buffer
	for {
		_, reader, err := s.conn.Reader(s.life)
		if err == nil {
			_, err = buffer.ReadFrom(reader)
		}
		if err != nil || s.deliver(buffer.Bytes()) != nil {
			return
		}
		if buffer.Reset(); buffer.Cap() > maxKeptBuffer {
			buffer = bytes.Buffer{}
		}
	}
}

// These find an answer's result and a CDP event's parameters where the fields are
// in the usual order, so that large ones are parsed once, and not by the read loop.
var (
	answerPattern     = regexp.MustCompile(`^\{(?:"type":"success",)?"id":(\d{1,18}),"result":`)
	eventStartPattern = regexp.MustCompile(`^\{"method":"([\w.]+)","params":`)
	eventEndPattern   = regexp.MustCompile(`^,"sessionId":"(\w+)"\}$`)
)

// envelopeBytes holds what stands before either.
const envelopeBytes = 80

func splitEvent(data []byte) (event Event, ok bool) {
	start := eventStartPattern.FindSubmatch(data[:min(len(data), envelopeBytes)])
	if start == nil {
		return event, false
	}
	rest := data[len(start[0]):]
	comma := max(0, bytes.LastIndexByte(rest, ','))
	end := eventEndPattern.FindSubmatch(rest[comma:])
	if end == nil {
		return event, false
	}
	return Event{Method: string(start[1]), Session: string(end[1]), Params: bytes.Clone(rest[:comma])}, true
}

func (s *Socket) deliver(data []byte) error {
	if match := answerPattern.FindSubmatch(data[:min(len(data), envelopeBytes)]); match != nil {
		id, err := strconv.ParseInt(string(match[1]), 10, 64)
		s.finish(id, bytes.Clone(data[len(match[0]):]), nil)
		return err
	}
	if event, ok := splitEvent(data); ok {
		s.onEvent(event)
		return nil
	}
	var message struct {
		ID      int64          `json:"id"`
		Result  jsontext.Value `json:"result"`
		Method  string         `json:"method"`
		Params  jsontext.Value `json:"params"`
		Session string         `json:"sessionId"`
		// Error is a code in BiDi, beside Message, and an object in CDP.
		Error   jsontext.Value `json:"error"`
		Message string         `json:"message"`
	}
	if err := json.Unmarshal(data, &message, lenient); err != nil {
		return err
	}
	var code string
	switch message.Error.Kind() {
	case '"':
		_ = Unmarshal(message.Error, &code) // It is a string.
		s.finish(message.ID, nil, &ProtocolError{Code: code, Message: message.Message})
	case '{':
		var failure struct {
			Message string `json:"message"`
		}
		_ = Unmarshal(message.Error, &failure) // The call fails, with or without words.
		s.finish(message.ID, nil, &ProtocolError{Message: failure.Message})
	default:
		if message.Method != "" {
			s.onEvent(Event{Method: message.Method, Session: message.Session, Params: message.Params})
		} else {
			s.finish(message.ID, message.Result, nil)
		}
	}
	return nil
}
