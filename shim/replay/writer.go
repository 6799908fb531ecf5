package replay

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/tape"
)

const (
	// maxSpans is over 16 hours of a screen that never rests.
	maxSpans       = 20_000
	retryDelay     = time.Second
	attemptTimeout = 30 * time.Second
)

// piece is a span on its way to the shelf.
type piece struct {
	tape.Span
	events []byte
}

// writer adds to a shelf, from wherever the last writer left off.
type writer struct {
	shelf Shelf
	grown func(bytes int64)
	// page is the index's last.
	page  []tape.Span
	bytes int64
	// next is the number of the next span, and last the one before it.
	next int
	last tape.Span
}

// run stores pieces until there are no more, the recording is full or ctx ends.
func (w *writer) run(ctx context.Context, pieces <-chan piece) {
	err := w.persist(ctx, w.findEnd)
	for err == nil && w.last.Gap != tape.Limit {
		p, more := <-pieces
		if !more {
			return
		}
		if w.bytes >= w.shelf.MaxBytes || w.next >= maxSpans {
			p = piece{Span: tape.Span{Start: p.Start, End: p.Start, Gap: tape.Limit}}
		}
		err = w.persist(ctx, func(ctx context.Context) error { return w.store(ctx, p) })
	}
	if err != nil {
		slog.Warn("the end of a recording is lost", "recording", w.shelf.Folder, "error", err)
	}
}

func (w *writer) persist(ctx context.Context, work func(context.Context) error) error {
	for logged := false; ; logged = true {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := work(attempt)
		if cancel(); err == nil {
			return nil
		}
		if !logged {
			slog.Warn("store a recording", "recording", w.shelf.Folder, "error", err)
		}
		if pace.Sleep(ctx, retryDelay) != nil {
			return err
		}
	}
}

func (w *writer) findEnd(ctx context.Context) error {
	for {
		spans, next, err := w.shelf.Spans(ctx, w.next)
		if err != nil {
			return err
		}
		for _, span := range spans {
			w.note(span)
		}
		if next == 0 {
			return nil
		}
	}
}

func (w *writer) note(span tape.Span) {
	w.page, w.last, w.bytes = append(w.page, span), span, w.bytes+span.Bytes
	w.grown(w.bytes)
	if w.next++; len(w.page) == pageSpans {
		w.page = nil
	}
}

// store lists a segment only once it is whole, and may be repeated.
func (w *writer) store(ctx context.Context, p piece) (err error) {
	// Another host's clock may have been ahead.
	p.Number, p.Start, p.End = w.next, max(p.Start, w.last.End), max(p.End, w.last.End)
	if p.Gap == "" {
		if p.Bytes, err = w.shelf.put(ctx, "segment", p.Number, p.events); err != nil {
			return err
		}
	}
	page, err := json.Marshal(append(slices.Clip(w.page), p.Span))
	if err == nil {
		_, err = w.shelf.put(ctx, "index", p.Number/pageSpans, page)
	}
	if err == nil {
		w.note(p.Span)
	}
	return err
}
