package stack

import (
	"context"

	"github.com/rigs/rigs/gateway/client"
)

// AddGateway starts one more gateway, which the caller stops, and gives a
// client of it with no token.
func (f *Fleet) AddGateway(ctx context.Context) (*Daemon, *client.Client, error) {
	twin := *f
	twin.at = addresses{URL: "127.0.0.1:0", Link: "127.0.0.1:0"}
	if err := twin.StartGateway(ctx); err != nil {
		return nil, nil, err
	}
	api, err := client.New(twin.at.URL, "", nil)
	return twin.Gateway, api, err
}
