package mobile

import (
	"image"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzOutline(f *testing.F) {
	f.Add("Button", "Sign\nin", "label", "id", 10)
	f.Fuzz(func(t *testing.T, role, text, label, id string, side int) {
		e := Element{Role: role, Text: text, Label: label, ID: id, Bounds: image.Rect(0, 0, side, side)}
		lines, data := outline([]Element{e, e}, image.Rect(0, 0, 100, 100))
		assert.Equal(t, strings.Count(lines, "\n"), max(0, data.Elements-1))
	})
}
