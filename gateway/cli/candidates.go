package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/shape"
	"github.com/rigs/rigs/shim/rig"
)

// lookupTimeout is how long a gateway may hold up the user's shell.
const lookupTimeout = 2 * time.Second

// plainWord is what a shell can insert unquoted. A gateway's ids must match it.
var plainWord = regexp.MustCompile(`^[\w.=-]+$`)

// candidatesCmd serves the scripts of completionCmd. It prints each word that
// could replace the last of a command line, a tab, and its description.
type candidatesCmd struct {
	Words []string `arg:""`
}

func (c *candidatesCmd) Run(ctx context.Context, g *Globals, parsed *kong.Context) error {
	if len(c.Words) < 2 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	last := c.Words[len(c.Words)-1]
	found := readLine(parsed.Model.Node, c.Words[1:len(c.Words)-1]).candidates(ctx, g, last)
	for _, word := range slices.Sorted(maps.Keys(found)) {
		if strings.HasPrefix(word, last) && plainWord.MatchString(word) {
			fmt.Printf("%s\t%s\n", word, printable(found[word], ""))
		}
	}
	return nil
}

// typedLine is the finished words of a command line, which the parser would refuse as incomplete.
type typedLine struct {
	command   *kong.Node
	arguments []string
	values    map[string]string
	// awaiting is the flag whose value comes next.
	awaiting *kong.Flag
	pastDash bool
}

func readLine(root *kong.Node, words []string) *typedLine {
	l := &typedLine{command: root, values: map[string]string{}}
	for _, word := range words {
		name, value, joined := strings.Cut(word, "=")
		child := slices.IndexFunc(l.command.Children, func(n *kong.Node) bool { return n.Name == word })
		switch flag := l.flag(name); {
		case l.awaiting != nil:
			l.values[l.awaiting.Name], l.awaiting = word, nil
		case word == "--" || l.pastDash:
			l.pastDash = true
		case flag != nil && joined:
			l.values[flag.Name] = value
		case flag != nil && !flag.IsBool():
			l.awaiting = flag
		case flag != nil:
		case child >= 0:
			l.command = l.command.Children[child]
		default:
			l.arguments = append(l.arguments, word)
		}
	}
	return l
}

func (l *typedLine) flags() []*kong.Flag {
	return slices.Concat(cmp.Or(l.command.DefaultCmd, l.command).AllFlags(true)...)
}

func (l *typedLine) flag(word string) *kong.Flag {
	for _, flag := range l.flags() {
		if word == "--"+flag.Name || flag.Short != 0 && word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

// candidates maps words to their descriptions. A failure gives none, since a
// shell has nowhere to show it.
func (l *typedLine) candidates(ctx context.Context, g *Globals, last string) map[string]string {
	found := map[string]string{}
	name, _, joined := strings.Cut(last, "=")
	switch flag, positional := l.flag(name), l.command.Positional; {
	case l.pastDash:
	case l.awaiting != nil:
		return choices(l.awaiting.Value, "")
	case flag != nil && joined:
		return choices(flag.Value, name+"=")
	case strings.HasPrefix(last, "-"):
		for _, flag := range l.flags() {
			found["--"+flag.Name] = flag.Help
		}
	case len(l.arguments) < len(positional):
		return l.argument(ctx, g, positional[len(l.arguments)])
	case len(positional) > 0 && positional[len(positional)-1].IsSlice():
		return l.argument(ctx, g, positional[len(positional)-1])
	case len(l.arguments) == 0:
		for _, child := range l.command.Children {
			if !child.Hidden {
				found[child.Name] = child.Help
			}
		}
	}
	return found
}

func choices(value *kong.Value, prefix string) map[string]string {
	of := value.Target.Type()
	if of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	words := schema.Words(of)
	if value.Enum != "" {
		words = value.EnumSlice()
	}
	found := map[string]string{}
	for _, word := range words {
		found[prefix+word] = ""
	}
	return found
}

func (l *typedLine) argument(ctx context.Context, g *Globals, value *kong.Value) map[string]string {
	acting := l.command.Target.Type() == reflect.TypeFor[actCmd]()
	if value.Name != "rig" && !acting {
		return choices(value, "")
	}
	gateway, err := l.Connect(g)
	if err != nil {
		return nil
	}
	if value.Name == "rig" {
		return openRigs(ctx, gateway)
	}
	target, err := gateway.Rig(ctx, l.arguments[0])
	if err != nil {
		return nil
	}
	return verbWords(target.Model().Kind, l.arguments[1:])
}

// Connect finds the gateway that the line would call.
func (l *typedLine) Connect(g *Globals) (*client.Client, error) {
	given := func(name string) string {
		if value, typed := l.values[name]; typed {
			return value
		}
		return os.Getenv("RIG_" + strings.ToUpper(name))
	}
	where := *g
	if dir, typed := l.values["data-dir"]; typed {
		where.DataDir = Folder(kong.ExpandPath(dir))
	}
	return Remote{URL: given("url"), Token: given("token")}.Connect(&where)
}

func openRigs(ctx context.Context, gateway *client.Client) map[string]string {
	found := map[string]string{}
	for open, err := range gateway.Rigs(ctx, client.Filter{Phases: rig.OpenPhases()}) {
		if err == nil {
			found[open.ID] = fmt.Sprintf("%s, %s", open.Model(), open.Phase)
		}
	}
	return found
}

// verbWords gives the verbs, or once one is typed the names of its arguments.
func verbWords(kind rig.Kind, typed []string) map[string]string {
	found := map[string]string{}
	if len(typed) == 0 {
		for _, verb := range rig.Verbs(kind) {
			found[verb.Name] = verb.Doc
		}
	} else if verb, err := rig.FindVerb(kind, typed[0]); err == nil {
		for name, argument := range shape.Request(verb.Args).Properties {
			found[name+"="] = argument.Description
		}
	}
	return found
}
