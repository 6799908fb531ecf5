package grant

import (
	"slices"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// terminalHosts is the developer baseline.
var terminalHosts = []string{
	// Code hosts.
	"github.com", "*.github.com", "*.githubusercontent.com", "github.com:22",
	"gitlab.com", "*.gitlab.com", "gitlab.com:22",
	"bitbucket.org", "*.bitbucket.org", "bitbucket.org:22",
	"codeberg.org", "codeberg.org:22",
	// System packages.
	"*.debian.org", "*.ubuntu.com",
	// Language packages and toolchains.
	"*.npmjs.org", "*.npmjs.com", "*.yarnpkg.com", "nodejs.org",
	"pypi.org", "*.pythonhosted.org", "*.anaconda.org", "*.anaconda.com",
	"golang.org", "*.golang.org", "go.dev", "*.go.dev",
	"crates.io", "*.crates.io", "*.rust-lang.org", "*.rustup.rs",
	"rubygems.org", "*.rubygems.org",
	"*.maven.org", "*.maven.apache.org", "*.gradle.org",
	"*.nuget.org", "packagist.org", "*.packagist.org",
	// Model providers.
	"*.anthropic.com", "*.openai.com", "generativelanguage.googleapis.com", "*.mistral.ai",
}

// Default gives the allowlist that a new rig starts from, at revision 0.
func Default(kind rig.Kind, settings schema.Settings) store.Egress {
	switch {
	case kind == rig.Terminal:
		return store.Egress{Allow: slices.Clone(terminalHosts)}
	case kind == rig.Browser && settings.ProductSite != "":
		return store.Egress{Allow: []string{settings.ProductSite}}
	}
	return store.Egress{}
}
