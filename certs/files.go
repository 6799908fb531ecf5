package certs

import (
	"crypto/tls"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const rereadInterval = time.Second

// FromFiles gives a GetCertificate that follows renewals of two PEM files. While
// they do not make a pair, as between two writes, it keeps to the last that did.
func FromFiles(certFile, keyFile string) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	var current atomic.Pointer[tls.Certificate]
	read := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			current.Store(&pair)
		}
		return err
	}
	reread := &rate.Sometimes{Interval: rereadInterval}
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		reread.Do(func() {
			if err := read(); err != nil {
				slog.Warn("read the TLS certificate again", "error", err)
			}
		})
		return current.Load(), nil
	}, read()
}
