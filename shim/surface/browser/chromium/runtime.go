package chromium

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// maxUniqueBytes bounds a world's id, which each node of its tree repeats.
const maxUniqueBytes = 100

type contextKey struct {
	frame    string
	isolated bool
}

// world is a JavaScript context of one document.
type world struct {
	session, frame string
	// id repeats across processes, and unique never does.
	id     int
	unique string
}

type createdContext struct {
	Context struct {
		ID     int    `json:"id"`
		Unique string `json:"uniqueId"`
		Name   string `json:"name"`
		Data   struct {
			Frame   string `json:"frameId"`
			Default bool   `json:"isDefault"`
		} `json:"auxData"`
	} `json:"context"`
}

func (s *session) contextCreated(p createdContext) {
	c := p.Context
	key := contextKey{frame: c.Data.Frame, isolated: !c.Data.Default}
	if key.isolated && c.Name != s.tab.worldName || len(s.contexts) >= maxContexts || len(c.Unique) > maxUniqueBytes {
		return
	}
	s.contexts[key] = &world{session: s.id, frame: key.frame, id: c.ID, unique: c.Unique}
	if key.isolated {
		s.tab.send(s.id, "Runtime.evaluate", object{"expression": s.tab.Script, "uniqueContextId": c.Unique})
	}
}

func (s *session) contextDestroyed(p struct {
	Unique string `json:"executionContextUniqueId"`
}) {
	maps.DeleteFunc(s.contexts, func(_ contextKey, w *world) bool { return w.unique == p.Unique })
}

// split gives the session and the id of a frame.
func (t *tab) split(frame engine.Frame) (session, id string) {
	if frame == engine.Top {
		return t.main.id, t.main.target
	}
	session, id, _ = strings.Cut(string(frame), "/")
	return session, id
}

func (t *tab) known(session string, key contextKey) *world {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[session]; s != nil {
		return s.contexts[key]
	}
	return nil
}

// world gives a frame's own context or the isolated one, which has the script.
func (t *tab) world(ctx context.Context, frame engine.Frame, isolated bool) (*world, error) {
	session, id := t.split(frame)
	key := contextKey{frame: id, isolated: isolated}
	if w := t.known(session, key); w != nil {
		return w, nil
	}
	method, params := "Runtime.evaluate", object{"expression": "0"}
	if isolated {
		method, params = "Page.createIsolatedWorld", object{"frameId": id, "worldName": t.worldName}
	}
	if err := t.call(ctx, session, method, params, nil); err != nil {
		return nil, err
	}
	if w := t.known(session, key); w != nil {
		return w, nil
	}
	return nil, engine.ErrGone
}

// remote is a JavaScript value.
type remote struct {
	Type           string         `json:"type"`
	Value          jsontext.Value `json:"value"`
	Unserializable string         `json:"unserializableValue"`
	Object         string         `json:"objectId"`
	Description    string         `json:"description"`
	Preview        struct {
		Properties []struct {
			Name  string `json:"name"`
			Value string `json:"value"`
		} `json:"properties"`
	} `json:"preview"`
}

// String gives a string as it is, and any other value as a console would.
func (r remote) String() string {
	if r.Type == "string" {
		var text string
		_ = engine.Unmarshal(r.Value, &text) // it stays empty if the browser lied
		return text
	}
	var fields []string
	for _, property := range r.Preview.Properties {
		fields = append(fields, property.Name+": "+property.Value)
	}
	if fields != nil && (r.Description == "Object" || strings.HasPrefix(r.Description, "Array(")) {
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return cmp.Or(r.Description, string(r.Value), r.Type)
}

func (r remote) argument() object {
	switch {
	case r.Object != "":
		return object{"objectId": r.Object}
	case r.Unserializable != "":
		return object{"unserializableValue": r.Unserializable}
	case r.Value != nil:
		return object{"value": r.Value}
	}
	return object{}
}

type exception struct {
	Text  string  `json:"text"`
	Value *remote `json:"exception"`
}

func (e *exception) String() string {
	switch {
	case e == nil:
		return ""
	case e.Value == nil:
		return e.Text
	}
	return e.Value.String()
}

type evaluation struct {
	Result remote     `json:"result"`
	Thrown *exception `json:"exceptionDetails"`
}

// run sends a command that runs JavaScript in a world.
func (t *tab) run(ctx context.Context, w *world, method string, params object) (remote, error) {
	params["uniqueContextId"], params["awaitPromise"] = w.unique, true
	var reply evaluation
	err := t.call(ctx, w.session, method, params, &reply)
	if err == nil && reply.Thrown != nil {
		err = &engine.ScriptError{Message: reply.Thrown.String()}
	}
	return reply.Result, err
}

func (t *tab) release(w *world, value remote) {
	if value.Object != "" {
		t.send(w.session, "Runtime.releaseObject", object{"objectId": value.Object})
	}
}

func (t *tab) Eval(ctx context.Context, frame engine.Frame, expression string) (string, error) {
	return t.eval(ctx, frame, object{"expression": expression})
}

func (t *tab) eval(ctx context.Context, frame engine.Frame, params object) (string, error) {
	w, err := t.world(ctx, frame, true)
	if err != nil {
		return "", err
	}
	value, err := t.run(ctx, w, "Runtime.evaluate", params)
	return value.String(), err
}

func (t *tab) EvalClipboard(ctx context.Context, expression string) (string, error) {
	defer t.send("", "Browser.resetPermissions", nil)
	permissions := object{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}}
	if err := t.call(ctx, "", "Browser.grantPermissions", permissions, nil); err != nil {
		return "", err
	}
	return t.eval(ctx, engine.Top, object{"expression": expression, "userGesture": true})
}

func (t *tab) Evaluate(ctx context.Context, source, format string) (string, error) {
	w, err := t.world(ctx, engine.Top, false)
	if err != nil {
		return "", err
	}
	// replMode allows await, and declaring a name again.
	value, err := t.run(ctx, w, "Runtime.evaluate", object{"expression": source, "replMode": true, "userGesture": true})
	defer t.release(w, value)
	if err != nil {
		return "", err
	}
	text, err := t.run(ctx, w, "Runtime.callFunctionOn", object{
		"functionDeclaration": "async (value) => " + format + "(await value)", "arguments": []object{value.argument()},
	})
	return text.String(), err
}

// onElement sends a command that takes an element's objectId.
func (t *tab) onElement(ctx context.Context, w *world, handle engine.Handle, method string, params object, result any) error {
	element, err := t.run(ctx, w, "Runtime.evaluate", object{"expression": handle.Expression()})
	if err != nil || element.Object == "" {
		return cmp.Or(err, engine.ErrGone)
	}
	defer t.release(w, element)
	params["objectId"] = element.Object
	return t.call(ctx, w.session, method, params, result)
}

func (t *tab) Child(ctx context.Context, frame engine.Frame, owner engine.Handle) (engine.Frame, error) {
	var reply struct {
		Node struct {
			Frame string `json:"frameId"`
		} `json:"node"`
	}
	w, err := t.world(ctx, frame, true)
	if err == nil {
		err = t.onElement(ctx, w, owner, "DOM.describeNode", object{}, &reply)
	}
	if err != nil || reply.Node.Frame == "" {
		return "", cmp.Or(err, engine.ErrGone)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	session := w.session
	if s := t.targets[reply.Node.Frame]; s != nil {
		session = s.id
	}
	return engine.Frame(session + "/" + reply.Node.Frame), nil
}

func (t *tab) SetFiles(ctx context.Context, frame engine.Frame, input engine.Handle, paths []string) error {
	w, err := t.world(ctx, frame, true)
	if err != nil {
		return err
	}
	return t.onElement(ctx, w, input, "DOM.setFileInputFiles", object{"files": paths}, nil)
}

// ignoreGone is for input, which may well have ended the page that it went to.
func ignoreGone(err error) error {
	if errors.Is(err, engine.ErrGone) {
		return nil
	}
	return err
}
