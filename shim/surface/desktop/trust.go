package desktop

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/pem"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/surface"
)

const (
	chromiumRoots   = "/etc/chromium/policies/managed/rigs-roots.json"
	firefoxPolicies = "/etc/firefox/policies/policies.json"
	firefoxRoot     = "/etc/firefox/policies/rigs-root-%d.der"
	shellSettings   = "/etc/bash.bashrc"
)

// trust adds roots to the system's, which WebKit and most tools read, and to those
// of the programs that keep their own. No browser has started yet.
func trust(ctx context.Context, g *guest.Client, roots []byte) error {
	files, err := browserRoots(roots)
	if err != nil {
		return err
	}
	if err := install(ctx, g, files); err != nil {
		return err
	}
	var exports []byte
	for _, name := range surface.RootVariables {
		exports = fmt.Appendf(exports, "\nexport %s=%s\n", name, surface.SystemRoots)
	}
	if err := sudo(ctx, g, exports, "tee", "--append", shellSettings); err != nil {
		return fmt.Errorf("add to %s: %w", shellSettings, err)
	}
	return g.Trust(ctx, roots)
}

// browserRoots gives, by path, the files that make Chromium and Firefox trust roots.
func browserRoots(roots []byte) (map[string][]byte, error) {
	files := map[string][]byte{}
	var certificates [][]byte
	var paths []string
	for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
		path := fmt.Sprintf(firefoxRoot, len(paths))
		files[path], paths, certificates = block.Bytes, append(paths, path), append(certificates, block.Bytes)
	}
	// Firefox reads only one file of policies.
	var firefox map[string]map[string]any
	usual, err := root.ReadFile("root" + firefoxPolicies)
	if err == nil {
		err = json.Unmarshal(usual, &firefox)
	}
	if err != nil {
		return nil, fmt.Errorf("read Firefox's policies: %w", err)
	}
	firefox["policies"]["Certificates"] = map[string]any{"Install": paths}
	if files[firefoxPolicies], err = json.Marshal(firefox); err == nil {
		files[chromiumRoots], err = json.Marshal(map[string]any{"CACertificates": certificates})
	}
	return files, err
}

// install writes files with one command, since an operator may name hundreds of roots.
func install(ctx context.Context, g *guest.Client, files map[string][]byte) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for path, content := range files {
		if err := writer.WriteHeader(&tar.Header{Name: "." + path, Mode: 0o644, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := writer.Write(content); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return installSettings(ctx, g, archive.Bytes())
}
