package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// A bundle is one PEM file: a version line, a key, its certificate, and then
// the issuer's certificate. PEM readers skip the version line.
const (
	formatLabel   = "Rigs-Format: "
	formatVersion = "1"
	dirMode       = 0o700
)

var formatLine = regexp.MustCompile(formatLabel + `(\d+)`)

func readBundle(path string) (tls.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return tls.Certificate{}, err
	}
	stamp := formatLine.FindSubmatch(data)
	if stamp == nil {
		return tls.Certificate{}, fmt.Errorf("%s is not a Rigs certificate bundle: it lacks the line %q", path, formatLabel+formatVersion)
	}
	if string(stamp[1]) != formatVersion {
		return tls.Certificate{}, fmt.Errorf("%s has format %s, but this version of Rigs reads format %s", path, stamp[1], formatVersion)
	}
	cert, err := tls.X509KeyPair(data, data)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("parse %s: %w", path, err)
	}
	return cert, nil
}

// writeBundle writes a private temporary file and has publish give it its
// name, so that no reader sees half a bundle.
func writeBundle(path string, cert tls.Certificate, publish func(from, to string) error) error {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	if err != nil {
		return err
	}
	data := []byte(formatLabel + formatVersion + "\n")
	data = append(data, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	for _, der := range cert.Certificate {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}

	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".bundle-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return publish(file.Name(), path)
}
