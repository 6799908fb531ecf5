package egressdns

import (
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	dnsPort        = 53
	answerTTL      = 60 // seconds
	maxQuerySize   = 4096
	dnsIdleTimeout = 10 * time.Second
)

var resolverAddress = netip.AddrPortFrom(GateIP, dnsPort)

// answerQuery replies to a DNS message without asking anyone, so a query can
// carry nothing out. It returns nil for what is not a query.
func (p *policy) answerQuery(message []byte) []byte {
	var query, reply dns.Msg
	if len(message) > maxQuerySize || query.Unpack(message) != nil || query.Response {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable = true
	reply.Compress = true // keeps the longest name's answer within 512 bytes
	switch {
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	default:
		reply.Answer, reply.Rcode = p.resolve(query.Question[0])
	}
	if query.IsEdns0() != nil {
		reply.SetEdns0(maxQuerySize, false)
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func (p *policy) resolve(question dns.Question) (answer []dns.RR, rcode int) {
	name := strings.ToLower(strings.TrimSuffix(question.Name, "."))
	if !p.allowsName(name) && !p.detours(name) {
		// Programs make reverse look-ups unasked, and do without the answers.
		if question.Qtype != dns.TypePTR && name != "" {
			p.denials.record(name, 0, reasonUnlisted)
		}
		return nil, dns.RcodeNameError
	}
	if question.Qtype != dns.TypeA || question.Qclass != dns.ClassINET {
		return nil, dns.RcodeSuccess
	}
	address, ok := p.names.addressOf(name)
	if !ok {
		return nil, dns.RcodeServerFailure
	}
	record := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: answerTTL}
	return []dns.RR{&dns.A{Hdr: record, A: address.AsSlice()}}, dns.RcodeSuccess
}

// answerStream serves DNS over TCP until the guest falls silent.
func (p *policy) answerStream(conn net.Conn) {
	stream := &dns.Conn{Conn: conn}
	buf := make([]byte, maxQuerySize)
	for conn.SetDeadline(time.Now().Add(dnsIdleTimeout)) == nil {
		n, err := stream.Read(buf)
		if err != nil {
			return
		}
		answer := p.answerQuery(buf[:n])
		if answer == nil {
			return
		}
		if _, err := stream.Write(answer); err != nil {
			return
		}
	}
}
