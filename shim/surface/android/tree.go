package android

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rigs/rigs/shim/adb"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/mobile"
)

const (
	maxTreeBytes = 16 << 20
	maxElements  = 100_000
	dumpAttempts = 3
	// dumpScript removes the file first, since uiautomator exits with 0 when it
	// fails, and last, since the screen may have been private.
	dumpScript = `f=/data/local/tmp/rigs-ui.xml; [ ! -e $f ] || rm -f $f; uiautomator dump $f >&2; [ ! -f $f ] || cat $f; exec rm -f $f`
)

var errLargeTree = rig.Errorf(rig.TooLarge, "the screen's tree is over %d MiB or %d elements; take a screenshot instead", maxTreeBytes>>20, maxElements)

// traits gives our word for each attribute that is worth one.
var traits = []struct{ attribute, value, word string }{
	{"clickable", "true", "clickable"},
	{"long-clickable", "true", "long-clickable"},
	{"scrollable", "true", "scrollable"},
	{"checked", "true", "checked"},
	{"selected", "true", "selected"},
	{"focused", "true", "focused"},
	{"password", "true", "password"},
	{"enabled", "false", "disabled"},
}

// boundedTree ends a dump that is too long.
type boundedTree []byte

func (t *boundedTree) Write(data []byte) (int, error) {
	if len(*t)+len(data) > maxTreeBytes {
		return 0, errLargeTree
	}
	*t = append(*t, data...)
	return len(data), nil
}

func (h *handset) Elements(ctx context.Context) ([]mobile.Element, error) {
	select {
	case h.dumping <- struct{}{}:
		defer func() { <-h.dumping }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for attempt := 1; ; attempt++ {
		var tree boundedTree
		var stderr mobile.Output
		_, err := h.device.Run(ctx, adb.Command{Argv: []string{"sh", "-c", dumpScript}, Stdout: &tree, Stderr: &stderr})
		switch {
		case err != nil:
			return nil, err
		case len(tree) > 0:
			return parseTree(tree)
		case attempt == dumpAttempts:
			return nil, answer{words: strings.TrimSpace(string(stderr.Bytes()))}.failure("uiautomator, which needs a screen that is not moving,")
		}
	}
}

func parseTree(tree []byte) (elements []mobile.Element, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(tree))
	for depth := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return elements, nil
		} else if err != nil {
			return nil, answer{words: err.Error()}.failure("listing the screen")
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(elements) == maxElements {
				return nil, errLargeTree
			}
			if depth > 0 { // The root is no view.
				elements = append(elements, elementOf(token, depth))
			}
			depth++
		case xml.EndElement:
			depth--
		}
	}
}

func elementOf(node xml.StartElement, depth int) mobile.Element {
	values := make(map[string]string, len(node.Attr))
	for _, attribute := range node.Attr {
		values[attribute.Name.Local] = attribute.Value
	}
	class, id := values["class"], values["resource-id"]
	e := mobile.Element{
		Depth: depth, Role: class[strings.LastIndexByte(class, '.')+1:],
		Text: values["text"], Label: values["content-desc"], ID: strings.TrimPrefix(id, values["package"]+":id/"),
	}
	// An element whose bounds cannot be read has none, and so is left out.
	box := e.Bounds
	if _, err := fmt.Sscanf(values["bounds"], "[%d,%d][%d,%d]", &box.Min.X, &box.Min.Y, &box.Max.X, &box.Max.Y); err == nil {
		e.Bounds = box
	}
	if values["password"] == "true" {
		e.Text = ""
	}
	for _, trait := range traits {
		if values[trait.attribute] == trait.value {
			e.Traits = append(e.Traits, trait.word)
		}
	}
	if values["checkable"] == "true" && values["checked"] != "true" {
		e.Traits = append(e.Traits, "unchecked")
	}
	return e
}
