# `make install PREFIX=~/.local` reaches make with its tilde unexpanded in some shells.
PREFIX ?= /usr/local
INSTALL_DIR = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin
BIN ?= bin
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

GOLANGCI_VERSION := v2.15.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# Snapshots are keyed by the guest agent's bytes, so only its source may change them.
GO_BUILD := go build -trimpath -buildvcs=false
# Codecs share nothing between goroutines, and run ten times slower when watched for races.
CODECS := image/... compress/... encoding/base64 golang.org/x/image/... github.com/klauspost/compress/... github.com/go-json-experiment/json/internal/jsonwire
RACE_FLAGS := -race $(CODECS:%=-gcflags=%=-race=false)
BACKENDS := $(if $(filter-out 0 no false,$(EMULATE)),qemu-tcg) $(BACKEND)

WEB := gateway/web
NPM_BIN := $(WEB)/node_modules/.bin
NPM_PACKAGES := $(WEB)/node_modules/.package-lock.json
PEERS := scripts/bench/node_modules/.package-lock.json
VITE := gateway/e2e/testdata/vite/node_modules/.package-lock.json
MCP_CLIENT := gateway/e2e/testdata/mcp/node_modules/.package-lock.json
OPENAPI_TOOLS := gateway/e2e/testdata/openapi/node_modules/.package-lock.json
CDP_CLIENTS := gateway/e2e/testdata/cdp/node_modules/.package-lock.json

.PHONY: build setup seaweedfs run test test-arm64 lint cross bench soak fuzz install dist
.NOTPARALLEL:

# RACE=1 builds rig with the race detector, which needs cgo.
build: $(WEB)/dist/index.html
	CGO_ENABLED=0 GOOS=linux $(GO_BUILD) -ldflags '-s -w' -o '$(BIN)/rig-guest' ./shim/cmd/rig-guest
	$(if $(RACE),CGO_ENABLED=1 $(GO_BUILD) $(RACE_FLAGS),CGO_ENABLED=0 $(GO_BUILD)) -ldflags '-X main.version=$(VERSION)' -o '$(BIN)/' ./gateway/cmd/...

$(WEB)/dist/index.html: $(NPM_PACKAGES) $(WEB)/build.js $(shell find $(WEB)/src)
	cd $(WEB) && node build.js

$(NPM_PACKAGES) $(PEERS) $(VITE) $(MCP_CLIENT) $(CDP_CLIENTS) $(OPENAPI_TOOLS): %/node_modules/.package-lock.json: %/package-lock.json
	@command -v npm >/dev/null || { echo 'npm is missing; run: make setup' >&2; exit 1; }
	cd $* && npm ci

setup:
	@scripts/setup.sh $(SETUP_FLAGS)

# The S3-compatible server that tests archive to.
seaweedfs:
	@scripts/conda-tools.sh seaweedfs seaweedfs=4.18 >/dev/null

run: SETUP_FLAGS := --no-tests
run: setup build
	@exec $(if $(filter runc,$(BACKENDS)),scripts/as-root.sh) scripts/run.sh '$(BIN)/rig' $(BACKENDS)

# Tests mostly wait on machines, so packages overlap, and the longest start first.
SLOWEST := ./gateway/e2e ./shim/surface/browser/... ./shim/surface/desktop ./gateway/web ./shim/backend/qemu ./gateway/e2e/...
TESTS ?= $(SLOWEST) ./...
test: setup build seaweedfs $(OPENAPI_TOOLS) $(VITE) $(MCP_CLIENT) $(CDP_CLIENTS)
	scripts/as-root.sh '$(BIN)/rig' image build --allow-backend qemu-tcg --images apt
	scripts/as-root.sh env GORACE=atexit_sleep_ms=0 go test -trimpath $(RACE_FLAGS) -vet=off -count=1 -p 3 -parallel 3 -timeout 45m $(TESTS)

# Boots an arm64 terminal under emulation.
test-arm64: SETUP_FLAGS := --arm64
test-arm64: setup
	go test -trimpath -race -count=1 -timeout 30m -tags arm64guest -run ARM64 ./shim/backend/qemu

cross: $(WEB)/dist/index.html
	scripts/cross.sh

lint: setup cross $(GOLANGCI) $(NPM_PACKAGES)
	$(GOLANGCI) run ./...
	shellcheck scripts/*.sh .ci/run shim/surface/browser/webkit/shell/start.sh
	scripts/check-terraform.sh
	$(NPM_BIN)/tsc --project $(WEB)
	$(NPM_BIN)/tsc --project shim/surface/browser/page
	$(NPM_BIN)/tsc --project shim/surface/browser/firefox/extension
	$(NPM_BIN)/tsc --project shim/surface/browser/webkit/shell
	$(NPM_BIN)/eslint --config $(WEB)/eslint.config.js gateway shim
	cd $(WEB) && node_modules/.bin/prettier --check src test *.js

$(GOLANGCI):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

bench: SETUP_FLAGS := --bench
bench: setup build seaweedfs $(PEERS)
	scripts/as-root.sh go run ./scripts/bench $(SUITES)

# Looks for leaks over many rigs' lives, and fills the disk under every write. `make test` does a little of each.
RIGS ?= 1000
soak: setup build
	scripts/as-root.sh '$(BIN)/rig' image build --allow-backend qemu-tcg --images apt terminal
	scripts/as-root.sh go test -trimpath -count=1 -timeout 60m -v -tags soak ./gateway/e2e/soak -args -bin '$(abspath $(BIN))' -rigs $(RIGS)

# FUZZTIME is for each target, and FUZZ picks some by a pattern. `make test` runs only their saved inputs.
fuzz:
	scripts/fuzz.sh '$(FUZZ)'

install: build
	install -d '$(INSTALL_DIR)'
	install -m 0755 '$(BIN)/rig' '$(BIN)/rigd' '$(BIN)/rig-guest' '$(INSTALL_DIR)'

dist:
	@scripts/dist.sh '$(VERSION)' '$(DIST)' $(PLATFORMS)
