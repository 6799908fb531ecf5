package auth

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var originHost = regexp.MustCompile(`^([a-z0-9_.-]{1,253}|\[[0-9a-f:.]{2,45}\])(:\d{1,5})?$`)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// ParseOrigin gives a web origin as a browser spells it in Origin.
func ParseOrigin(text string) (string, error) {
	parsed, err := url.Parse(strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/")))
	if err != nil || defaultPorts[parsed.Scheme] == "" || !originHost.MatchString(parsed.Host) ||
		*parsed != (url.URL{Scheme: parsed.Scheme, Host: parsed.Host}) {
		return "", errors.New("must be an origin such as https://app.example.com: ASCII, with no path and no wildcard")
	}
	return parsed.Scheme + "://" + strings.TrimSuffix(parsed.Host, defaultPorts[parsed.Scheme]), nil
}
