package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// Action is a verb with its arguments.
type Action struct {
	Verb string
	// Args encodes as a JSON object: the verb's struct from package rig, or a map.
	// A struct's zero stands for the default, so it takes a map to send a 0 in its place.
	Args any
}

// MarshalJSONTo gives {action, …arguments}.
func (a Action) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if given, ok := arguments(a.Args); ok {
		given["action"] = a.Verb
		return json.MarshalEncode(encoder, given)
	}
	args, err := encode(a.Args)
	if err != nil {
		return err
	}
	return json.MarshalEncode(encoder, struct {
		Action string         `json:"action"`
		Args   jsontext.Value `json:",embed"`
	}{a.Verb, args})
}

func actionsPath(id string) string { return rigPath(id) + "/actions" }

// Act runs one action. Unless data is nil, the verb's fields are decoded into it.
func (c *Client) Act(ctx context.Context, id string, action Action, data any) (rig.Result, error) {
	result := rig.Result{Data: data}
	err := c.do(ctx, http.MethodPost, actionsPath(id), action, &result)
	return result, err
}

// Do is Act for a verb whose data is wanted, such as rig.FileData for read_file.
func Do[Data any](ctx context.Context, c *Client, id, verb string, args any) (Data, rig.Result, error) {
	var data Data
	result, err := c.Act(ctx, id, Action{Verb: verb, Args: args}, &data)
	return data, result, err
}

// Batch runs actions in order. If one fails it is the last step, and has Error set.
func (c *Client) Batch(ctx context.Context, id string, actions ...Action) ([]schema.Step, error) {
	batch, err := call[schema.BatchResult](ctx, c, http.MethodPost, actionsPath(id), map[string][]Action{"actions": actions})
	return batch.Results, err
}

// ActJSON sends an action or a batch that is already JSON, and gives the answer as it came.
func (c *Client) ActJSON(ctx context.Context, id string, body jsontext.Value) (jsontext.Value, error) {
	return call[jsontext.Value](ctx, c, http.MethodPost, actionsPath(id), body)
}

// Exec runs a command in the foreground. The command outlives a cancelled ctx.
func (c *Client) Exec(ctx context.Context, id string, args rig.ExecArgs) (rig.ExecData, error) {
	data, _, err := Do[rig.ExecData](ctx, c, id, "exec", args)
	return data, err
}

// ExecStream runs a command and copies its output as it is written. The
// result's Data is a *rig.ExecData. Cancelling ctx ends the command, and so the
// call carries no Idempotency-Key and is never repeated.
func (c *Client) ExecStream(ctx context.Context, id string, args rig.ExecArgs, stdout, stderr io.Writer) (rig.Result, error) {
	payload, err := encode(Action{Verb: "exec", Args: args})
	if err != nil {
		return rig.Result{}, err
	}
	response, err := c.send(ctx, http.MethodPost, actionsPath(id), http.Header{"Accept": {schema.NDJSON}}, payload)
	if err != nil {
		return rig.Result{}, err
	}
	defer response.Body.Close()

	lines := jsontext.NewDecoder(response.Body)
	for {
		result := rig.Result{Data: new(rig.ExecData)}
		line := schema.StreamLine{Result: &result}
		if err := json.UnmarshalDecode(lines, &line); err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return rig.Result{}, rig.Errorf(rig.OutcomeUnknown, "the gateway hung up before the command ended")
			}
			return rig.Result{}, fmt.Errorf("read output: %w", err)
		}
		switch {
		case line.Error != nil:
			return rig.Result{}, line.Error
		case result.Action != "":
			_, _ = io.Copy(io.Discard, response.Body) // lets the connection be used again
			return result, nil
		case line.Stream == "stderr":
			err = writeOutput(stderr, line)
		default:
			err = writeOutput(stdout, line)
		}
		if err != nil {
			return rig.Result{}, fmt.Errorf("write output: %w", err)
		}
	}
}

func writeOutput(to io.Writer, line schema.StreamLine) (err error) {
	if line.Text != nil {
		_, err = io.WriteString(to, *line.Text)
	} else {
		_, err = to.Write(line.Base64)
	}
	return err
}
