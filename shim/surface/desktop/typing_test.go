package desktop_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
)

const multilingual = "测试 Tiếng Việt 😀 ÉéÑß Привет مرحبا हिन्दी €"

// randomText gives lines of characters from a range.
func randomText(first, last rune, length int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]rune, length)
	for i := range text {
		if text[i] = first + random.Int32N(last-first+1); i%50 == 49 {
			text[i] = '\n'
		}
	}
	return string(text)
}

// save gives the file once all that was typed has reached it.
func (u user) save(name string) (saved string) {
	const ending = "end\n"
	u.do("type", args{"text": ending})
	u.key("ctrl+s")
	u.eventually("the file to be saved", func() bool { saved = u.readFile(name); return strings.HasSuffix(saved, ending) })
	return strings.TrimSuffix(saved, ending)
}

func testEditor(u user) {
	u.editor("typed.txt")
	texts := []string{randomText(' ', '~', 1000), randomText('一', '龥', 150)}
	for _, text := range texts {
		began := time.Now()
		u.do("type", args{"text": text})
		u.Logf("%d bytes took %v", len(text), time.Since(began))
	}
	u.key("Caps_Lock")
	for _, text := range []string{"Plain Case", "Éé Ññ"} {
		u.do("type", args{"text": text})
		texts = append(texts, text)
	}
	u.key("q Caps_Lock q")
	if diff := cmp.Diff(strings.Join(texts, "")+"Qq", u.save("typed.txt")); diff != "" {
		u.Error(diff)
	}
}

func testTypingStops(u user) {
	u.editor("stopped.txt")
	text := randomText('A', 'Z', 60_000)
	ctx, cancel := context.WithCancel(u.Context())
	ended := make(chan error)
	go func() {
		_, err := u.try(ctx, "type", args{"text": text})
		ended <- err
	}()
	u.eventually("typing to start", func() bool { return strings.Contains(u.title(), "*") })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		u.Fatalf("got %v, want the context's error", err)
	}
	// The ending is in lower case, so it also shows that Shift is up.
	if saved := u.save("stopped.txt"); len(saved) == len(text) || !strings.HasPrefix(text, saved) {
		u.Errorf("typing went on for %d characters: %.200q", len(saved), saved)
	}
}
