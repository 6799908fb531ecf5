package chromium

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// maxDepth is past that of any document that Chromium will draw.
const maxDepth = 2000

type axText struct {
	Value string `json:"value"`
}

type axValue struct {
	Value jsontext.Value `json:"value"`
}

func (v axValue) String() string {
	switch v.Value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, v.Value) // Half a surrogate pair is replaced.
		return string(text)
	case 't', 'f', '0':
		return string(v.Value)
	}
	return ""
}

type axNode struct {
	ID         string  `json:"nodeId"`
	Ignored    bool    `json:"ignored"`
	Role       axText  `json:"role"`
	Name       axText  `json:"name"`
	Value      axValue `json:"value"`
	Properties []struct {
		Name  string  `json:"name"`
		Value axValue `json:"value"`
	} `json:"properties"`
	Children []string `json:"childIds"`
	Element  int      `json:"backendDOMNodeId"`
}

// ariaRoles gives Chromium's own roles their usual names. An empty one has no
// line, though its children may.
var ariaRoles = map[string]string{
	"StaticText": engine.RoleText, "Iframe": engine.RoleFrame, "IframePresentational": engine.RoleFrame,
	"DisclosureTriangle": "button", "DisclosureTriangleGrouped": "button",
	"Date": "textbox", "DateTime": "textbox", "InputTime": "textbox", "ColorWell": "textbox",
	"LabelText": "generic", "LayoutTableCell": "generic", "Legend": "generic", "none": "generic",
	"RootWebArea": "", "MenuListPopup": "", "LayoutTable": "", "LayoutTableRow": "", "rowgroup": "",
	"strong": "", "emphasis": "", "InlineTextBox": "", "LineBreak": "", "ListMarker": "",
}

// leaves are roles whose children are the browser's own parts, not the page's.
var leaves = []string{"StaticText", "ListMarker", "LineBreak", "Date", "DateTime", "InputTime", "ColorWell", "Video", "Audio"}

func (t *tab) Tree(ctx context.Context, frame engine.Frame, root engine.Handle) ([]engine.Node, error) {
	w, err := t.world(ctx, frame, true)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Nodes []axNode `json:"nodes"`
	}
	if root == "" {
		err = t.call(ctx, w.session, "Accessibility.getFullAXTree", object{"frameId": w.frame}, &reply)
	} else {
		err = t.onElement(ctx, w, root, "Accessibility.queryAXTree", object{}, &reply)
	}
	if err != nil || t.known(w.session, contextKey{frame: w.frame, isolated: true}) != w {
		return nil, cmp.Or(err, engine.ErrGone)
	}
	f := flattener{prefix: w.unique + " ", unseen: make(map[string]*axNode, len(reply.Nodes))}
	for i := range reply.Nodes {
		f.unseen[reply.Nodes[i].ID] = &reply.Nodes[i]
	}
	if len(reply.Nodes) > 0 {
		f.visit(reply.Nodes[0].ID, 0)
	}
	return f.nodes, nil
}

type flattener struct {
	prefix string
	unseen map[string]*axNode
	nodes  []engine.Node
	// nesting counts the nodes with no line too.
	nesting int
}

func (f *flattener) visit(id string, depth int) {
	ax := f.unseen[id]
	if ax == nil || f.nesting > maxDepth {
		return
	}
	delete(f.unseen, id)
	role, renamed := ariaRoles[ax.Role.Value]
	if !renamed {
		role = strings.ToLower(ax.Role.Value)
	}
	leaf := slices.Contains(leaves, ax.Role.Value)
	if !ax.Ignored && role != "" {
		node, field := ax.node(role)
		if node.Depth = depth; ax.Element != 0 && role != engine.RoleText {
			node.ID = f.prefix + strconv.Itoa(ax.Element)
		}
		f.nodes, depth, leaf = append(f.nodes, node), depth+1, leaf || field
	}
	if leaf {
		return
	}
	f.nesting++
	for _, child := range ax.Children {
		f.visit(child, depth)
	}
	f.nesting--
}

// node also reports whether this is a plain text field, whose children repeat its value.
func (ax *axNode) node(role string) (node engine.Node, field bool) {
	node = engine.Node{Role: role, Name: ax.Name.Value, Value: ax.Value.String()}
	// A password comes as bullets, which still give its length away.
	if strings.Trim(node.Value, "•") == "" {
		node.Value = ""
	}
	for _, property := range ax.Properties {
		switch value := property.Value.String(); property.Name {
		case "checked", "disabled", "expanded", "focused", "modal", "pressed", "readonly", "required", "selected":
			switch value {
			case "true":
				node.States = append(node.States, property.Name)
			case "mixed":
				node.States = append(node.States, property.Name+"=mixed")
			}
		case "level":
			if role == "heading" {
				node.States = append(node.States, "level="+value)
			}
		case "url":
			if role == "link" {
				node.URL = value
			}
		case "focusable":
			node.Focusable = value == "true"
		case "editable":
			field = value == "plaintext"
		}
	}
	return node, field
}

func (t *tab) Adopt(ctx context.Context, frame engine.Frame, id string) (engine.Handle, error) {
	w, err := t.world(ctx, frame, true)
	if err != nil {
		return "", err
	}
	number, ours := strings.CutPrefix(id, w.unique+" ")
	element, err := strconv.Atoi(number)
	if !ours || err != nil {
		return "", engine.ErrGone
	}
	var resolved struct {
		Object remote `json:"object"`
	}
	if err := t.call(ctx, w.session, "DOM.resolveNode", object{"backendNodeId": element, "executionContextId": w.id}, &resolved); err != nil {
		return "", err
	}
	defer t.release(w, resolved.Object)
	handle, err := t.run(ctx, w, "Runtime.callFunctionOn", object{
		"functionDeclaration": "(node) => node?.isConnected ? " + engine.Global + ".handle(node) : ''",
		"arguments":           []object{resolved.Object.argument()},
	})
	if err == nil && handle.String() == "" {
		err = engine.ErrGone
	}
	return engine.Handle(handle.String()), err
}
