package chromium

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/rigs/rigs/shim/guest"
)

// Trust goes through NSS, since a change of policy takes Chromium seconds to see.
func (b *browser) Trust(ctx context.Context, certificate *pem.Block) error {
	nickname := fmt.Sprintf("rigs-%.8x", sha256.Sum256(certificate.Bytes))
	result, err := b.Guest.Exec(ctx, guest.Command{
		Argv:  []string{"certutil", "-A", "-d", "sql:" + certificateDir, "-n", nickname, "-t", "C,,"},
		Stdin: certificate.Bytes, Timeout: time.Minute,
	}, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("certutil exited with code %d: %.200q", result.Code, result.Stderr)
	}
	return err
}
