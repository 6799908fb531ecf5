package egressdns

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

var errNotProxied = &refusal{reason: "through the operator's proxy, port 80 takes only requests for a path, and no TRACE"}

// localDomains mean something else on the proxy's machine than on this one.
var localDomains = []string{".localhost", ".localdomain", ".local", ".internal"}

// ParseProxy reads a proxy's URL. Its error does not repeat a password.
func ParseProxy(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Scheme != "http" && proxy.Scheme != "https" || proxy.Hostname() == "" || strings.Trim(proxy.Path, "/")+proxy.RawQuery+proxy.Fragment != "" {
		return nil, errors.New("the proxy must read like http://proxy.example:3128 or https://user:password@proxy.example, with special characters percent-encoded")
	}
	return proxy, nil
}

// LoadAuthorities reads the certificates of a PEM file, and nothing else in it.
func LoadAuthorities(path string) (authorities []*x509.Certificate, err error) {
	rest, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(bytes.TrimPrefix(rest, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			authority, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", path, err)
			}
			authorities = append(authorities, authority)
		}
	}
	if len(authorities) == 0 {
		return nil, fmt.Errorf("%s holds no PEM certificate; convert DER with `openssl x509 -inform der`", path)
	}
	return authorities, nil
}

// rootsWith gives nil, which means the system's roots, if there is nothing to add.
func rootsWith(authorities []*x509.Certificate) *x509.CertPool {
	if len(authorities) == 0 {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, authority := range authorities {
		roots.AddCert(authority)
	}
	return roots
}

// TLSConfig trusts the system's authorities and the operator's.
func (g *Guard) TLSConfig() *tls.Config { return &tls.Config{RootCAs: g.roots} }

// Authorities gives the operator's authorities as PEM, for guests to trust.
func (g *Guard) Authorities() (text []byte) {
	for _, authority := range g.authorities {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw})...)
	}
	return text
}

// vet refuses a host if any of its addresses is not permitted, since the proxy
// picks among them. Behind a proxy outside names often have none.
func (g *Guard) vet(ctx context.Context, resolve resolveFunc, host string) error {
	addresses, err := resolve(ctx, "ip", host)
	if hasNoAddress(err) && strings.Contains(host, ".") && !slices.ContainsFunc(localDomains, func(d string) bool { return strings.HasSuffix(host, d) }) {
		return nil
	} else if err != nil {
		return err
	}
	permitted, err := g.permitted(addresses)
	if err == nil && len(permitted) < len(addresses) {
		return errNotPublic
	}
	return err
}

// dialProxy connects to the proxy, if host may be asked of it. The proxy's own
// address is the operator's choice, and so is not checked.
func (g *Guard) dialProxy(ctx context.Context, resolve resolveFunc, host string, _ uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, familyTimeout)
	defer cancel()
	if err := g.vet(ctx, resolve, host); err != nil {
		return nil, err
	}
	conn, err := g.dial(ctx, "tcp", net.JoinHostPort(g.proxy.Hostname(), cmp.Or(g.proxy.Port(), g.proxy.Scheme)))
	if err == nil && g.proxy.Scheme == "https" {
		secure := tls.Client(conn, &tls.Config{RootCAs: g.roots, ServerName: g.proxy.Hostname()})
		if err = secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
		}
		conn = secure
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", &refusal{reason: "the operator's proxy cannot be reached"}, err)
	}
	return conn, nil
}

// dialThroughProxy asks by name, as proxies' own rules expect.
func (g *Guard) dialThroughProxy(ctx context.Context, resolve resolveFunc, host string, port uint16) (net.Conn, error) {
	conn, err := g.dialProxy(ctx, resolve, host, port)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(familyTimeout))
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = g.askForTunnel(conn, net.JoinHostPort(host, strconv.Itoa(int(port))))
	if !stop() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

func (g *Guard) askForTunnel(conn net.Conn, address string) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", address, g.proxyCredentials()); err != nil {
		return fmt.Errorf("ask the proxy: %w", err)
	}
	head := bufio.NewReader(byteByByte{io.LimitReader(conn, maxResponseHeadSize)})
	response, err := http.ReadResponse(head, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return fmt.Errorf("read the proxy's answer: %w", err)
	}
	if response.StatusCode/100 != 2 {
		return &refusal{reason: fmt.Sprintf("the operator's proxy answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))}
	}
	return nil
}

// proxyCredentials gives a header line, or "".
func (g *Guard) proxyCredentials() string {
	if g.proxy.User == nil {
		return ""
	}
	password, _ := g.proxy.User.Password()
	return "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(g.proxy.User.Username()+":"+password)) + "\r\n"
}

// addressToProxy rewrites a plain request for a proxy, few of which tunnel to
// port 80. It refuses those that could bring the proxy's password back or pass it on.
func (g *Guard) addressToProxy(r *request, name string) error {
	line, fields, _ := bytes.Cut(r.head, []byte("\r\n"))
	method, target, _ := bytes.Cut(line, []byte(" "))
	if !bytes.HasPrefix(target, []byte("/")) || strings.EqualFold(r.method, http.MethodTrace) || strings.EqualFold(r.method, http.MethodConnect) {
		return errNotProxied
	}
	r.head = fmt.Appendf(nil, "%s http://%s%s\r\n%s%s", method, name, target, g.proxyCredentials(), fields)
	return nil
}

// byteByByte keeps a buffered reader from taking what follows the part it needs.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
