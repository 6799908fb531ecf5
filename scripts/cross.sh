#!/usr/bin/env bash
# Builds and vets Rigs for the hosts that the tests do not run on.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0 GOARCH=arm64

export GOOS=linux
go build -trimpath ./...
go vet -trimpath -tags arm64guest ./...

# A Mac runs only rig and rigd: the guest agent, the end-to-end tests and the benchmarks are Linux's.
export GOOS=darwin
go build -trimpath -o /dev/null ./gateway/cmd/...
go list -deps -f '{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}' ./gateway/cmd/... | xargs go vet -trimpath
