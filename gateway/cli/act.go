package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// maxActionBytes is above the largest request that a gateway takes.
const maxActionBytes = 128 << 20

type actCmd struct {
	Remote
	Rig            rigID    `arg:"" help:"The rig's id."`
	Action         string   `arg:"" help:"A verb, a JSON action or batch, or - to read JSON from standard input."`
	Arguments      []string `arg:"" optional:"" help:"A verb's arguments: name=text, or name:=JSON for a list or an object."`
	IdempotencyKey string   `env:"-" placeholder:"KEY" help:"Run at most once under this key; a repeat gets the first result."`
}

func (c *actCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	body, err := c.body(ctx)
	if err != nil {
		return err
	}
	if c.IdempotencyKey != "" {
		ctx = client.WithIdempotencyKey(ctx, c.IdempotencyKey)
	}
	raw, err := gateway.ActJSON(ctx, string(c.Rig), body)
	if err != nil {
		return err
	}
	var answer struct {
		schema.Step
		schema.BatchResult
	}
	if err := json.Unmarshal(raw, &answer); err != nil {
		return fmt.Errorf("read result: %w", err)
	}
	if answer.Results == nil {
		answer.Results = []schema.Step{answer.Step}
	}

	var lines []string
	var failure error
	for i, step := range answer.Results {
		if step.Error != nil {
			failure = fmt.Errorf("step %d (%s): %w", i+1, step.Action, step.Error)
			break
		}
		lines = append(lines, describe(step.Result)...)
	}
	return errors.Join(g.Print(raw, lines...), failure)
}

// describe gives a result's summary and notes, its short fields on one line,
// and then its content.
func describe(result rig.Result) []string {
	fields, _ := result.Data.(map[string]any)
	var content []string
	for _, name := range []string{"text", "stdout", "stderr"} {
		if text, ok := fields[name].(string); ok {
			content = append(content, text)
			delete(fields, name)
		}
	}
	var lines []string
	for _, text := range slices.Concat([]string{result.Text}, result.Notes, []string{pairs(fields, fieldValue)}, content) {
		if text != "" {
			lines = append(lines, printable(strings.TrimSuffix(text, "\n"), "\n\t"))
		}
	}
	return lines
}

func (c *actCmd) body(ctx context.Context) (jsontext.Value, error) {
	text := []byte(c.Action)
	if c.Action != "-" && !strings.ContainsAny(c.Action, "{[") {
		return verbBody(c.Action, c.Arguments)
	}
	if len(c.Arguments) > 0 {
		return nil, errors.New("give JSON, or a verb with name=value arguments, but not both")
	}
	if c.Action == "-" {
		var err error
		if text, err = readInput(ctx, os.Stdin, maxActionBytes); err != nil {
			return nil, err
		}
	}
	body := jsontext.Value(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if err := body.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return nil, fmt.Errorf("the action is not valid JSON: %w", err)
	}
	return body, nil
}

// verbBody sends name=text as a string, which the gateway also takes for a
// number or a flag.
func verbBody(verb string, arguments []string) (jsontext.Value, error) {
	fields := map[string]any{"action": verb}
	for _, argument := range arguments {
		name, text, ok := strings.Cut(argument, "=")
		if !ok {
			return nil, fmt.Errorf("argument %q must be name=text or name:=JSON", argument)
		}
		var value any = text
		name, isJSON := strings.CutSuffix(name, ":")
		if isJSON {
			if !jsontext.Value(text).IsValid() {
				return nil, fmt.Errorf("argument %s is not valid JSON", name)
			}
			value = jsontext.Value(text)
		}
		if _, repeated := fields[name]; repeated {
			return nil, fmt.Errorf("argument %s is given twice", name)
		}
		fields[name] = value
	}
	return json.Marshal(fields, json.Deterministic(true))
}
