package checkout

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/worktree"
)

var (
	// personal settings go from whichever file sets them.
	personal = []string{"user.name", "user.email", "core.autocrlf", "core.eol"}
	// The repository's own settings go only if they are known to be harmless.
	harmless  = regexp.MustCompile(`^(remote\.[^:@]+\.(fetch|promisor|partialclonefilter|tagopt)|branch\..+\.(merge|rebase)|submodule\.(.+\.)?active)$`)
	addresses = regexp.MustCompile(`^(remote\.[^:@]+\.(url|pushurl)|branch\..+\.(remote|pushremote)|submodule\..+\.url)$`)
	// structural settings describe a copy of the repository, and go without saying.
	structural = regexp.MustCompile(`^(extensions\..*|core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|ignorecase|precomposeunicode|symlinks))$`)
	// scpLike is git's short form of an SSH address.
	scpLike = regexp.MustCompile(`^(?:[^@/:]+@)?([^@/:]+):(?:[^:@]|$)[^@]*$`)
)

// readConfig gives the settings that may leave, and names those that may not.
func (f *folder) readConfig(ctx context.Context) (config worktree.Table, left []Left, err error) {
	all, err := f.git.Config(ctx, func(string) bool { return true })
	if err != nil {
		return nil, nil, err
	}
	local, err := f.git.Config(ctx, func(scope string) bool { return scope == "local" || scope == "worktree" })
	config = worktree.Table{}
	for _, key := range personal {
		if values := all[key]; values != "" {
			config[key] = values[strings.LastIndexByte(values, '\n')+1:]
		}
	}
	for _, key := range local.Names() {
		switch {
		case harmless.MatchString(key):
			config[key] = local[key]
		case addresses.MatchString(key):
			for address := range strings.SplitSeq(local[key], "\n") {
				clean := withoutCredentials(address)
				if clean != address {
					left = append(left, Left{Credential, f.within(key)})
				}
				if clean != "" {
					config[key] = worktree.AddLine(config[key], clean)
				}
			}
		case !structural.MatchString(key) && !slices.Contains(personal, key):
			left = append(left, Left{GitData, "setting " + f.within(withoutSubsection(key))})
		}
	}
	return config, left, err
}

// withoutSubsection hides the middle of a key, which may be an address with a token.
func withoutSubsection(key string) string {
	if first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.'); first < last {
		return key[:first] + ".*" + key[last:]
	}
	return key
}

// withoutCredentials gives "" for an address that it cannot take apart.
func withoutCredentials(address string) string {
	if !strings.Contains(address, "://") {
		if strings.Contains(address, ":") && !scpLike.MatchString(address) {
			return ""
		}
		return address
	}
	parsed, err := url.Parse(address)
	// A password with a slash or such in it ends the host early.
	if err != nil || parsed.Opaque != "" || parsed.User == nil && strings.Contains(address, "@") {
		return ""
	}
	_, hasPassword := parsed.User.Password()
	// Over HTTP a user's name is often the token itself.
	if parsed.User != nil && isSSH(parsed) {
		parsed.User = url.User(parsed.User.Username())
	} else {
		hasPassword, parsed.User = parsed.User != nil, nil
	}
	if !hasPassword && parsed.RawQuery == "" && parsed.Fragment == "" {
		return address
	}
	parsed.RawQuery, parsed.Fragment = "", ""
	return parsed.String()
}

func isSSH(address *url.URL) bool { return strings.Contains(address.Scheme, "ssh") }

// codeHosts gives the allowlist entries of the remote that the current branch follows,
// or else of origin, or else of the first.
func codeHosts(repository worktree.Repository) []string {
	config := repository.Config
	branch := strings.TrimPrefix(repository.Refs[worktree.Head], worktree.SymbolicPrefix+"refs/heads/")
	address := cmp.Or(config["remote."+config["branch."+branch+".remote"]+".url"], config["remote.origin.url"])
	for _, key := range config.Names() {
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".url") {
			address = cmp.Or(address, config[key])
		}
	}
	address, _, _ = strings.Cut(address, "\n")
	if match := scpLike.FindStringSubmatch(address); match != nil && !strings.Contains(address, "://") {
		address = "ssh://" + match[1]
	}
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Hostname() == "":
		return nil
	case isSSH(parsed):
		// The rig has no SSH key of the user's, so it will mostly use HTTPS.
		return []string{parsed.Hostname(), net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "22"))}
	case parsed.Scheme == "git":
		return []string{net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "9418"))}
	}
	return []string{parsed.Host}
}
