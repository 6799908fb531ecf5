package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // for image.Decode
	_ "image/png"  // for image.Decode
	"regexp"
	"strconv"
	"time"
)

// orders is the page under test. No two calls see the same edition of it.
type orders struct {
	site          site
	rows, edition int
}

func (o *orders) open() step {
	return step{verb: "navigate", target: o.site.url(fmt.Sprintf("/?rows=%d&edition=%d", o.rows, o.edition))}
}

// operation gives the time that counts, and fails unless it had its effect.
type operation struct {
	name   string
	rounds int
	run    func(o *orders, ctx context.Context, c contestant) (time.Duration, error)
}

var operations = []operation{
	{"navigate", 23, (*orders).navigate},
	{"a11y extract", 15, (*orders).extract},
	{"screenshot", 31, (*orders).screenshot},
	{"click", 31, (*orders).click},
	{"fill", 31, (*orders).fill},
	{"ten-step form", 15, (*orders).form},
}

func (o *orders) try(ctx context.Context, c contestant, op operation) (time.Duration, error) {
	o.edition++
	if _, err := ask(ctx, c, fmt.Sprintf("change(%d), drawn()", o.edition)); err != nil {
		return 0, err
	}
	offBeat()
	return op.run(o, ctx, c)
}

// performed times the steps, and then wants an expression to have a value.
func performed(ctx context.Context, c contestant, expression, want string, steps ...step) (time.Duration, error) {
	start := time.Now()
	if err := c.perform(ctx, steps...); err != nil {
		return 0, err
	}
	took := time.Since(start)
	got, err := ask(ctx, c, "drawn().then(() => "+expression+")")
	return took, expect(got, want, err)
}

// navigate counts up to the load event, even for a call that returns before it.
func (o *orders) navigate(ctx context.Context, c contestant) (time.Duration, error) {
	start := time.Now()
	took, err := performed(ctx, c, `[new URL(location).searchParams.get("edition"), document.links.length]`, fmt.Sprintf("%d,%d", o.edition, o.rows), o.open())
	if err != nil {
		return 0, err
	}
	text, err := ask(ctx, c, `loadedAt || "never loaded"`)
	loadedAt, parseErr := strconv.ParseInt(text, 10, 64)
	return max(took, time.UnixMilli(loadedAt).Sub(start)), errors.Join(err, parseErr)
}

func (o *orders) extract(ctx context.Context, c contestant) (time.Duration, error) {
	return o.read(func() (string, error) { return c.tree(ctx) })
}

// read times an extract, which must hold every row of this edition.
func (o *orders) read(extract func() (string, error)) (time.Duration, error) {
	start := time.Now()
	text, err := extract()
	took := time.Since(start)
	lots := map[string]bool{}
	for _, lot := range regexp.MustCompile(fmt.Sprintf(`lot-%d-\d+\.`, o.edition)).FindAllString(text, -1) {
		lots[lot] = true
	}
	return took, expect(fmt.Sprint(len(lots), " rows"), fmt.Sprint(o.rows, " rows"), err)
}

func (o *orders) screenshot(ctx context.Context, c contestant) (time.Duration, error) {
	start := time.Now()
	encoded, err := c.screenshot(ctx)
	took := time.Since(start)
	if err != nil {
		return 0, err
	}
	picture, err := decodeViewport(encoded)
	if err != nil {
		return 0, err
	}
	red, _, _, _ := picture.At(viewport.Width/2, 8).RGBA()
	return took, expect(fmt.Sprint("colour ", (red>>8+16)/32), fmt.Sprint("colour ", o.edition%8), nil)
}

func decodeViewport(encoded []byte) (image.Image, error) {
	picture, _, err := image.Decode(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	return picture, expect(picture.Bounds().Size().String(), image.Pt(viewport.Width, viewport.Height).String(), nil)
}

func (*orders) click(ctx context.Context, c contestant) (time.Duration, error) {
	return performed(ctx, c, "clicks", "1", step{verb: "click", target: "#count"})
}

func (o *orders) fill(ctx context.Context, c contestant) (time.Duration, error) {
	text := fmt.Sprintf("%d Harbour Road", o.edition)
	return performed(ctx, c, "document.forms[0].street.value", text, step{"fill", "#street", text})
}

func (o *orders) form(ctx context.Context, c contestant) (time.Duration, error) {
	notes := fmt.Sprint("Leave at door ", o.edition)
	return performed(ctx, c, "sent", "Ada Byron,ada@mail.example,12 Harbour Road,Leeds,"+notes+",large,express,on",
		o.open(),
		step{"fill", "#name", "Ada Byron"},
		step{"fill", "#email", "ada@mail.example"},
		step{"fill", "#street", "12 Harbour Road"},
		step{"fill", "#city", "Leeds"},
		step{"fill", "#notes", notes},
		step{"select", "#size", "large"},
		step{verb: "click", target: "#express"},
		step{verb: "click", target: "#terms"},
		step{verb: "click", target: "#send"})
}
