package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rigs/rigs/shim/still"
)

// peerFile is the path of a file in a peer's npm package.
func (b *bench) peerFile(name string) string {
	return filepath.Join(b.root, "scripts/bench/node_modules", name)
}

// playwright is one Playwright MCP server on standard input and output, with
// its snapshots, settling time and code generation off.
type playwright struct {
	rpc
	stop func() error
}

func (b *bench) startPlaywright(ctx context.Context, c *hostChromium) (*playwright, error) {
	cmd := exec.CommandContext(ctx, "node", b.peerFile("@playwright/mcp/cli.js"), "--cdp-endpoint", c.endpoint,
		"--snapshot-mode=none", "--timeout-settle=0", "--codegen=none", "--no-webmcp")
	cmd.Dir, cmd.Stderr = c.dir, os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, err
	}
	lines := bufio.NewReaderSize(output, 1<<20)
	p := &playwright{stop: func() error { return errors.Join(input.Close(), cmd.Wait()) }, rpc: rpc{
		version: "2.0", events: map[string]int{},
		read: func() ([]byte, error) { return lines.ReadBytes('\n') },
		write: func(message []byte) error {
			_, err := input.Write(append(message, '\n'))
			return err
		},
	}}
	err := p.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}}, nil)
	if err == nil {
		err = p.post(0, "notifications/initialized", nil)
	}
	if err == nil {
		_, err = p.tool("browser_resize", object{"width": viewport.Width, "height": viewport.Height})
	}
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

func (p *playwright) tool(name string, args object) (text string, err error) {
	var result struct {
		Failed  bool `json:"isError"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	err = p.call("tools/call", object{"name": name, "arguments": args}, &result)
	for _, part := range result.Content {
		text += part.Text
	}
	if result.Failed {
		return "", fmt.Errorf("%s: %s", name, text)
	}
	return text, err
}

func (p *playwright) run(code string) (string, error) {
	return p.tool("browser_run_code_unsafe", object{"code": "async (page) => {" + code + "}"})
}

func (p *playwright) perform(_ context.Context, steps ...step) (err error) {
	switch s := steps[0]; {
	case len(steps) == 1 && s.verb == "navigate":
		_, err = p.tool("browser_navigate", object{"url": s.target})
	case len(steps) == 1 && s.verb == "click":
		_, err = p.tool("browser_click", object{"target": s.target})
	case len(steps) == 1 && s.verb == "fill":
		_, err = p.tool("browser_type", object{"target": s.target, "text": s.text})
	default:
		calls := map[string]string{"navigate": "goto(%[1]q)", "click": "click(%[1]q)", "fill": "fill(%q, %q)", "select": "selectOption(%q, %q)"}
		var code strings.Builder
		for _, s := range steps {
			fmt.Fprintf(&code, "await page."+calls[s.verb]+";", s.target, s.text)
		}
		_, err = p.run(code.String())
	}
	return err
}

func (p *playwright) tree(context.Context) (string, error) {
	return p.tool("browser_snapshot", object{})
}

// screenshot runs code, because the screenshot tool's quality is fixed, and higher than ours.
func (p *playwright) screenshot(context.Context) ([]byte, error) {
	text, err := p.run(fmt.Sprintf(`return (await page.screenshot({type: "jpeg", quality: %d, caret: "initial"})).toString("base64")`, still.Quality))
	if err != nil {
		return nil, err
	}
	_, text, _ = strings.Cut(text, `"`)
	text, _, _ = strings.Cut(text, `"`)
	return base64.StdEncoding.DecodeString(text)
}

func (p *playwright) evaluate(_ context.Context, expression string) (string, error) {
	return p.tool("browser_evaluate", object{"function": "() => " + expression})
}
