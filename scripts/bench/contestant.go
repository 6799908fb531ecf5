package main

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/shim/rig"
)

// step is navigate (to target), or click, fill or select (on the selector target).
type step struct{ verb, target, text string }

// contestant drives one browser.
type contestant interface {
	// perform takes the steps in order, in as few calls as it can.
	perform(ctx context.Context, steps ...step) error
	// tree gives the whole accessibility tree, in any form.
	tree(ctx context.Context) (string, error)
	// screenshot gives a JPEG or a PNG of the viewport.
	screenshot(ctx context.Context) ([]byte, error)
	// evaluate awaits an expression, and gives any text that holds its value.
	evaluate(ctx context.Context, expression string) (string, error)
}

var valuePattern = regexp.MustCompile(`~~([^~]*)~~`)

// ask gives an expression's value, which must need no escapes.
func ask(ctx context.Context, c contestant, expression string) (string, error) {
	text, err := c.evaluate(ctx, `(async () => "~".repeat(2) + await (`+expression+`) + "~".repeat(2))()`)
	if match := valuePattern.FindStringSubmatch(text); match != nil {
		return match[1], err
	}
	return "", errors.Join(errors.New("the page gave no value: "+text), err)
}

// browserRig is Rigs, over HTTP.
type browserRig struct {
	api *client.Client
	id  string
}

func (r browserRig) act(ctx context.Context, verb string, args object, data any) (rig.Result, error) {
	return r.api.Act(ctx, r.id, client.Action{Verb: verb, Args: args}, data)
}

func (r browserRig) perform(ctx context.Context, steps ...step) error {
	actions := make([]client.Action, len(steps))
	for i, s := range steps {
		args := object{"selector": s.target}
		switch s.verb {
		case "navigate":
			args = object{"url": s.target}
		case "fill":
			args["text"] = s.text
		case "select":
			args["values"] = []string{s.text}
		}
		actions[i] = client.Action{Verb: s.verb, Args: args}
	}
	if len(actions) == 1 {
		_, err := r.api.Act(ctx, r.id, actions[0], nil)
		return err
	}
	_, err := r.api.Batch(ctx, r.id, actions...)
	return err
}

func (r browserRig) tree(ctx context.Context) (string, error) { return r.extract(ctx, "a11y") }

// extract pays for every part of a long one, since the peers give it whole.
func (r browserRig) extract(ctx context.Context, kind string) (text string, err error) {
	for offset := 0; ; {
		var data rig.ExtractData
		result, err := r.act(ctx, "extract", object{"kind": kind, "offset": offset}, &data)
		// A piece can end in the middle of a word.
		_, piece, _ := strings.Cut(result.Text, rig.FenceStart+"\n")
		piece, _, _ = strings.Cut(piece, "\n"+rig.FenceEnd)
		if text, offset = text+piece, data.NextOffset; err != nil || offset == 0 {
			return text, err
		}
	}
}

func (r browserRig) screenshot(ctx context.Context) ([]byte, error) {
	result, err := r.act(ctx, "screenshot", object{}, nil)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(result.Image.Base64)
}

func (r browserRig) evaluate(ctx context.Context, expression string) (string, error) {
	result, err := r.act(ctx, "evaluate", object{"expression": expression}, nil)
	return result.Text, err
}
