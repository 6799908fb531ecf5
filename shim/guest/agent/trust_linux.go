package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/rigs/rigs/shim/wire"
)

const (
	rootBundle = "/etc/ssl/certs/ca-certificates.crt"
	// localRoots is what update-ca-certificates keeps when it rebuilds the bundle.
	localRoots = "/usr/local/share/ca-certificates/rigs.crt"
)

func trust(_ context.Context, certificate []byte, _ *wire.Stream) (wire.None, error) {
	return wire.None{}, errors.Join(appendTo(rootBundle, certificate), appendTo(localRoots, certificate))
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
