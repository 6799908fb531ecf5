package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// issue opens the authority anew, so every test also proves that it persists.
func issue(t *testing.T, dir string, role Role, name string) *Identity {
	t.Helper()
	authority, err := OpenAuthority(dir)
	check(t, err)
	id, err := authority.Issue(role, name)
	check(t, err)
	return id
}

// handshake returns the client's name as the server sees it.
func handshake(t *testing.T, client, server *tls.Config) (string, error) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	check(t, err)
	far, err := listener.Accept()
	check(t, err)
	defer func() { _, _ = near.Close(), far.Close() }()

	clientErr := make(chan error)
	go func() { clientErr <- tls.Client(near, client).HandshakeContext(t.Context()) }()
	accepted := tls.Server(far, server)
	err = errors.Join(accepted.HandshakeContext(t.Context()), <-clientErr)
	return PeerName(accepted.ConnectionState()), err
}

func TestHandshake(t *testing.T) {
	const host = "ip-10-0-0-5.ec2.internal"
	dir := t.TempDir()
	gateway, shim, other := issue(t, dir, Gateway, "local"), issue(t, dir, Shim, host), issue(t, dir, Shim, "local")
	for _, name := range []string{host, ""} {
		if peer, err := handshake(t, gateway.ClientConfig(Shim, name), shim.ServerConfig(Gateway)); err != nil || peer != "local" {
			t.Errorf("expecting %q: peer %q, %v", name, peer, err)
		}
	}

	client, server := gateway.ClientConfig(Shim, host), shim.ServerConfig(Gateway)
	anonymous, old, foreign := client.Clone(), client.Clone(), client.Clone()
	anonymous.Certificates = nil
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	foreign.Certificates = []tls.Certificate{issue(t, t.TempDir(), Gateway, "local").cert}
	for what, pair := range map[string][2]*tls.Config{
		"a shim calling as a gateway": {other.ClientConfig(Shim, host), server},
		"a shim serving as a gateway": {shim.ClientConfig(Gateway, "local"), other.ServerConfig(Shim)},
		"a shim serving as another":   {client, other.ServerConfig(Gateway)},
		"another fleet's shim":        {client, issue(t, t.TempDir(), Shim, host).ServerConfig(Gateway)},
		"another fleet's gateway":     {foreign, server},
		"no client certificate":       {anonymous, server},
		"TLS 1.2":                     {old, server},
	} {
		if _, err := handshake(t, pair[0], pair[1]); err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestConcurrentOpensShareOneAuthority(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tls")
	authorities, errs := make([]*Authority, 8), make([]error, 8)
	var opens sync.WaitGroup
	for i := range authorities {
		opens.Go(func() { authorities[i], errs[i] = OpenAuthority(dir) })
	}
	opens.Wait()
	check(t, errors.Join(errs...))
	for _, authority := range authorities {
		if !authority.root.Leaf.Equal(authorities[0].root.Leaf) {
			t.Fatal("two authorities were made")
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
	wantMode(t, dir, 0o700)
	wantMode(t, filepath.Join(dir, authorityFile), 0o600)
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func TestSaveAndLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "shim.pem")
	check(t, issue(t, dir, Shim, "local").Save(path))
	wantMode(t, path, 0o600)
	saved, err := os.ReadFile(path)
	check(t, err)

	check(t, os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(saved, []byte("\n"), []byte("\r\n"))...), 0o600))
	id, err := LoadIdentity(path)
	check(t, err)
	if id.Role() != Shim || id.Name() != "local" {
		t.Errorf("loaded %s %q", id.Role(), id.Name())
	}
	_, err = handshake(t, issue(t, dir, Gateway, "g").ClientConfig(Shim, "local"), id.ServerConfig(Gateway))
	check(t, err)

	for want, data := range map[string][]byte{
		"not a Rigs certificate bundle": nil,
		"has format 2":                  bytes.Replace(saved, []byte(formatLabel+"1"), []byte(formatLabel+"2"), 1),
		"followed by its authority's":   saved[:len(saved)-100],
	} {
		check(t, os.WriteFile(path, data, 0o600))
		if _, err := LoadIdentity(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestDamagedAuthorityIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, authorityFile), []byte("damaged"), 0o600))
	if _, err := OpenAuthority(dir); err == nil {
		t.Error("opened a damaged authority")
	}
}

func TestIssueRefusesBadInput(t *testing.T) {
	authority, err := OpenAuthority(t.TempDir())
	check(t, err)
	for name, role := range map[string]Role{"": Shim, "a b": Shim, "a\n": Gateway, "local": "admin"} {
		if _, err := authority.Issue(role, name); err == nil {
			t.Errorf("issued %s %q", role, name)
		}
	}
}
