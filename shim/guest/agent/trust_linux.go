package agent

import (
	"context"
	"errors"
	"os"

	"github.com/rigs/rigs/shim/wire"
)

const rootBundle = "/etc/ssl/certs/ca-certificates.crt"

func trust(_ context.Context, certificate []byte, _ *wire.Stream) (wire.None, error) {
	bundle, err := os.OpenFile(rootBundle, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return wire.None{}, err
	}
	_, err = bundle.Write(certificate)
	return wire.None{}, errors.Join(err, bundle.Close())
}
