package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tape"
)

type replayCmd struct {
	Remote
	Rig       rigID `arg:"" help:"A rig that was opened with --record."`
	Asciicast bool  `env:"-" xor:"use" help:"Print a terminal's recording as asciicast v2."`
	Delete    bool  `env:"-" xor:"use" help:"Delete the recording of a rig that has ended."`
}

func (c *replayCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	switch recorded, err := gateway.Rig(ctx, string(c.Rig)); {
	case err != nil:
		return err
	case !recorded.Recorded:
		return fmt.Errorf("%s is not recorded; open a rig with --record", recorded.ID)
	case c.Delete:
		return gateway.DeleteRecording(ctx, recorded.ID)
	case !c.Asciicast:
		return openConsole(ctx, g, gateway, schema.SigninRequest{RigID: recorded.ID, Replay: true})
	case recorded.Model().Kind != rig.Terminal:
		return fmt.Errorf("only a terminal's recording can be an asciicast, and %s is a %s", recorded.ID, recorded.Model().Kind)
	default:
		return printAsciicast(ctx, gateway, recorded)
	}
}

func printAsciicast(ctx context.Context, gateway *client.Client, recorded rig.Rig) error {
	spans, err := client.Collect(gateway.Recording(ctx, recorded.ID))
	if err != nil {
		return err
	} else if len(spans) == 0 {
		return fmt.Errorf("the recording of %s is empty, or was deleted", recorded.ID)
	}
	export, err := tape.NewAsciicast(os.Stdout, recorded.CreatedAt.UnixMilli())
	if err != nil {
		return err
	}
	for _, span := range spans {
		var events []tape.Event
		if span.Gap != "" {
			err = export.Mark(span)
		} else {
			events, err = gateway.Segment(ctx, recorded.ID, span.Number)
		}
		if err != nil {
			return err
		}
		if err := export.Add(events); err != nil {
			return err
		}
	}
	return nil
}
