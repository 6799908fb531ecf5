package broker

import (
	"encoding/base64"
	"net/http"
	"strings"
)

// inject puts in the values that may go to a host. It gives the Basic
// credentials that it wrote, since they spell a value in a way of their own.
func (b *Broker) inject(header http.Header, name string, port uint16) (encoded []string) {
	for _, secret := range b.secrets {
		fields := header.Values(secret.Header)
		if len(fields) != 1 || !secret.hosts.Allows(name, port) {
			continue
		}
		if strings.Contains(fields[0], secret.Placeholder) {
			header.Set(secret.Header, secret.fill(fields[0]))
		} else if credentials := basicCredentials(fields[0]); strings.Contains(credentials, secret.Placeholder) {
			encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(secret.fill(credentials))))
			header.Set(secret.Header, "Basic "+encoded[len(encoded)-1])
		}
	}
	return encoded
}

// fill replaces one placeholder only, so that a request cannot swell.
func (s Secret) fill(text string) string { return strings.Replace(text, s.Placeholder, s.Value, 1) }

// basicCredentials gives "user:password", or "" for another kind of field.
func basicCredentials(field string) string {
	scheme, encoded, _ := strings.Cut(field, " ")
	credentials, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return ""
	}
	return string(credentials)
}
