package view

import (
	"bytes"
	"slices"
)

const (
	// maxTrailSteps is half a second of frames.
	maxTrailSteps = 32
	maxTrailBytes = 256 << 10
)

// trail holds the cheapest way through each of the last frames, once one has had a
// shortcut. So a reader that has missed a few frames of a scroll still gets copies.
type trail [][]Patch

func (t *trail) add(frame Frame) {
	step := frame.Shortcut
	if step == nil {
		step = frame.Patches
	}
	if len(*t) == 0 && frame.Shortcut == nil || lengthOf(step) > maxTrailBytes {
		*t = nil
		return
	}
	step = slices.Clone(step)
	for i := range step {
		step[i].Image = bytes.Clone(step[i].Image)
	}
	*t = append(*t, step)
	for len(*t) > maxTrailSteps || t.length(len(*t)) > maxTrailBytes {
		*t = slices.Delete(*t, 0, 1)
	}
}

func (t *trail) length(steps int) (length int) {
	for _, step := range (*t)[len(*t)-steps:] {
		length += lengthOf(step)
	}
	return length
}

func (t *trail) last(steps int) []Patch { return slices.Concat((*t)[len(*t)-steps:]...) }
