// Package dnstest is a DNS server on loopback for tests. It records what it is
// asked, and never asks anyone else.
package dnstest

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"
)

const maxAliases = 8

// Server answers over UDP, with a TTL of zero. Unknown names get NXDOMAIN.
type Server struct {
	addr string

	mu      sync.Mutex
	records map[string][]dns.RR
	queries []string
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("start fixture resolver: %v", err)
	}
	s := &Server{addr: conn.LocalAddr().String(), records: map[string][]dns.RR{}}
	started, ended := make(chan struct{}), make(chan error, 1)
	server := &dns.Server{PacketConn: conn, Handler: dns.HandlerFunc(s.answer), NotifyStartedFunc: func() { close(started) }}
	go func() { ended <- server.ActivateAndServe() }()
	select {
	case <-started:
	case err := <-ended:
		t.Fatalf("start fixture resolver: %v", err)
	}
	t.Cleanup(func() {
		if err := server.Shutdown(); err != nil {
			t.Errorf("stop fixture resolver: %v", err)
		}
	})
	return s
}

// Addr returns the server's HOST:PORT.
func (s *Server) Addr() string { return s.addr }

// SetA replaces name's records. An IPv6 address becomes an AAAA record.
func (s *Server) SetA(name string, addrs ...netip.Addr) {
	var records []dns.RR
	for _, addr := range addrs {
		if addr.Is4() {
			records = append(records, &dns.A{Hdr: recordHeader(name, dns.TypeA), A: addr.AsSlice()})
		} else {
			records = append(records, &dns.AAAA{Hdr: recordHeader(name, dns.TypeAAAA), AAAA: addr.AsSlice()})
		}
	}
	s.set(name, records...)
}

// SetCNAME replaces name's records with an alias of target.
func (s *Server) SetCNAME(name, target string) {
	s.set(name, &dns.CNAME{Hdr: recordHeader(name, dns.TypeCNAME), Target: dns.CanonicalName(target)})
}

// Queries returns every name asked so far, in order, in lower case and with no
// trailing dot.
func (s *Server) Queries() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.queries)
}

func recordHeader(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: dns.CanonicalName(name), Rrtype: kind, Class: dns.ClassINET}
}

func (s *Server) set(name string, records ...dns.RR) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[dns.CanonicalName(name)] = records
}

func (s *Server) answer(w dns.ResponseWriter, query *dns.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	question := query.Question[0]
	name := dns.CanonicalName(question.Name)
	s.queries = append(s.queries, strings.TrimSuffix(name, "."))

	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	for range maxAliases {
		records := s.records[name]
		if len(records) == 0 {
			reply.Rcode = dns.RcodeNameError
			break
		}
		if alias, ok := records[0].(*dns.CNAME); ok {
			reply.Answer = append(reply.Answer, alias)
			name = alias.Target
			continue
		}
		for _, record := range records {
			if record.Header().Rrtype == question.Qtype {
				reply.Answer = append(reply.Answer, record)
			}
		}
		break
	}
	_ = w.WriteMsg(reply) // A client that has gone needs no answer.
}
