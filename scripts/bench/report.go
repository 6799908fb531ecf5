package main

import (
	"fmt"
	"strings"
	"time"
)

// report is one suite's table.
type report struct{ rows [][]string }

// target judges a ratio. The zero value asks for nothing.
type target struct{ atLeast, atMost float64 }

func (t target) judge(ratio float64) string {
	var text string
	switch {
	case t.atLeast > 0:
		text = fmt.Sprintf("≥ %.3gx", t.atLeast)
	case t.atMost > 0:
		text = fmt.Sprintf("≤ %.3gx", t.atMost)
	default:
		return ""
	}
	if ratio < t.atLeast || t.atMost > 0 && ratio > t.atMost {
		return text + ": missed"
	}
	return text + ": met"
}

// row adds a comparison. The ratio reads "2.0x <sense>".
func (r *report) row(what, ours, beside string, ratio float64, sense string, t target) {
	r.rows = append(r.rows, []string{what, ours, beside, fmt.Sprintf("%.2fx %s", ratio, sense), t.judge(ratio)})
}

// faster compares our time with a peer's, which should be the longer.
func (r *report) faster(what string, ours time.Duration, peer string, theirs time.Duration, t target) {
	r.row(what, millis(ours), peer+": "+millis(theirs), float64(theirs)/float64(ours), "as fast", t)
}

// within compares our time with a floor.
func (r *report) within(what string, ours time.Duration, floor string, theirs time.Duration, t target) {
	r.row(what, millis(ours), floor+": "+millis(theirs), float64(ours)/float64(theirs), "as long", t)
}

// alone adds a figure that has nothing beside it.
func (r *report) alone(what, ours string) { r.rows = append(r.rows, []string{what, ours, "", "", ""}) }

func (r *report) print(title string) {
	fmt.Printf("\n## %s\n\n| | Rigs | Beside | Ratio | Target |\n|---|---|---|---|---|\n", title)
	for _, row := range r.rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

func millis(d time.Duration) string {
	return fmt.Sprintf("%.1f ms", float64(d)/float64(time.Millisecond))
}
