package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// savedRef is a snapshot's or a profile's id or name, as an argument.
type savedRef string

// UnmarshalText refuses what an unset shell variable gives.
func (r *savedRef) UnmarshalText(text []byte) error {
	if *r = savedRef(bytes.TrimSpace(text)); *r == "" {
		return errors.New("the id or name is empty")
	}
	return nil
}

// deleteSaved prints each that it deletes, and goes on past a failure.
func deleteSaved[Saved any](ctx context.Context, g *Globals, references []savedRef,
	find func(context.Context, string) (Saved, error), remove func(context.Context, string) error, id func(Saved) string,
) (failures error) {
	for _, reference := range references {
		found, err := find(ctx, string(reference))
		if err == nil {
			err = remove(ctx, id(found))
		}
		if err == nil {
			err = g.Print(found, id(found))
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("delete %s: %w", reference, err))
		}
	}
	return failures
}
