package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Print writes value under --json, and otherwise the lines.
func (g *Globals) Print(value any, lines ...string) error {
	if g.JSON {
		data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		lines = []string{string(data)}
	}
	for _, line := range lines {
		if _, err := fmt.Println(line); err != nil {
			return err
		}
	}
	return nil
}

var oneLine = strings.NewReplacer(":\n  ", ": ", "\n  ", "; ", "\n", "; ")

// Note writes one line to standard error.
func Note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(oneLine.Replace(strings.TrimSpace(fmt.Sprintf(format, args...))), ""))
}

// Progress tells of a slow step.
func Progress(step string) { Note("%s", step) }

// printable spells out every character that could steer a terminal, except
// those in keep. A guest or an agent may have chosen the text.
func printable(text, keep string) string {
	var safe strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Table lays out one row for each item under a header of space-separated words.
func Table[Item any](header string, items []Item, row func(Item) []any) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		separator := "\n"
		for _, value := range row(item) {
			fmt.Fprint(columns, separator, cell(value))
			separator = "\t"
		}
	}
	_ = columns.Flush() // A Builder takes every write.
	return text.String()
}

func cell(value any) string {
	if at, ok := value.(time.Time); ok {
		return at.Local().Format(time.DateTime)
	}
	if text := fmt.Sprint(value); text != "" {
		return printable(text, "")
	}
	return "-"
}

// pairs gives "a=1 b=2".
func pairs[Value any](fields map[string]Value, show func(Value) string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		words = append(words, name+"="+show(fields[name]))
	}
	return strings.Join(words, " ")
}

// fieldValue shows a value from JSON.
func fieldValue(value any) string { return showValue(value, fieldValue) }

// loggedValue also shows text that the log conceals, by its length.
func loggedValue(value any) string {
	fields, _ := value.(map[string]any)
	if length, concealed := fields["length"].(float64); concealed {
		return fmt.Sprintf("<%.0f bytes>", length)
	}
	return showValue(value, loggedValue)
}

func showValue(value any, showPart func(any) string) string {
	switch value := value.(type) {
	case string:
		return strconv.Quote(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case map[string]any:
		return "{" + printable(pairs(value, showPart), "") + "}"
	case nil:
		return "null"
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = showPart(item)
		}
		return "[" + strings.Join(items, " ") + "]"
	}
	return fmt.Sprint(value)
}
